#include "loader/dl/dl.h"
#include "loader/dl/handles.h"
#include "loader/dl/wrappers.h"
#include "loader/elf/backend.h"
#include "loader/state.h"
#include "loader/transaction.h"
#include "os/process.h"

namespace dlgraft::loader::dl {
namespace {

constexpr int binding_modes = elf::rtld_lazy | elf::rtld_now;
constexpr int known_modes =
    binding_modes | elf::rtld_noload | elf::rtld_deepbind | elf::rtld_global | elf::rtld_nodelete;

Result<Library*> load_observed(const Request& request, std::string_view file) {
  if (state.dl.open_observer == nullptr) return load_by_name(request, file);
  const uint64_t newest_before = state.newest_load_order;
  const uint64_t start_ns = os::monotonic_ns();
  auto library = load_by_name(request, file);
  Opening opening{file, library ? *library : nullptr, {}, start_ns, os::monotonic_ns() - start_ns, 0};
  if (!library) opening.error = library.error().message;
  try {
    if (opening.library != nullptr && opening.library->load_order() > newest_before) {
      for (const Library* member : (*library)->closure())
        opening.libraries_mapped += member->load_order() > newest_before;
    }
    state.dl.open_observer(opening);
  } catch (const std::bad_alloc&) {
    return library;  // the load itself has succeeded
  }
  return library;
}

// Programs match on glibc's words, so those come first, and the explanation follows.
[[gnu::cold]] Error as_glibc_says(Error error) {
  if (!error.phrase) return error;
  const auto& [subject, words] = *error.phrase;
  const std::string lead = subject.empty() ? "" : subject + ": ";
  const bool has_same_subject = error.message.starts_with(lead);
  if (has_same_subject && error.code == DLGRAFT_ERROR_BAD_IMAGE) {
    error.message.insert(lead.size(), words + ": ");
  } else {
    const bool adds_nothing =
        error.message.starts_with(lead + "cannot open: ") && error.message.find('\n') == std::string::npos;
    error.message = concat(lead, words, adds_nothing ? "" : concat("\n  ", error.message));
  }
  return error;
}

// Without a namespace, it is the caller's.
Result<void*> open_library(Address caller_address, std::optional<elf::Lmid> space_id, const char* file, int mode,
                           bool takes_dlls) {
  if ((mode & binding_modes) == 0 || (mode & ~known_modes) != 0) {
    return fail(DLGRAFT_ERROR_INVALID_ARGUMENT,
                "invalid mode for dlopen(): Invalid argument\n  It takes RTLD_LAZY or RTLD_NOW");
  }
  const LoaderLock lock;
  if (file == nullptr || *file == '\0') {
    if (space_id.value_or(elf::lm_id_base) != elf::lm_id_base) {
      return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "invalid namespace: the program is in the default one");
    }
    if (ElfBackend::get().startup.get() == nullptr) DLGRAFT_TRY(ElfBackend::get().current_host());
    HostLibrary& program = startup_modules().program();
    Collector::add_handle(program);
    // Programs read this handle as the head of the system loader's list.
    program.entry().map.l_next = link_map_of(program)->l_next;
    return &program.entry();
  }
  DLGRAFT_TRY_ASSIGN(Library* const caller, module_at(caller_address));
  const bool is_loaded_code = caller != nullptr && !caller->is_host();
  // A module that the host opened late is otherwise read anew when the host closes another.
  const Hold hosts_module(is_loaded_code ? nullptr : caller);
  const bool is_in_own_namespace = is_loaded_code && !caller->is_in(&namespaces().the_system());
  NamespaceRef space = space_id == elf::lm_id_newlm ? namespaces().create()
                       : space_id                   ? namespaces().find(*space_id)
                                  : NamespaceRef(is_in_own_namespace ? &caller->space() : &namespaces().the_default());
  if (space.get() == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "invalid target namespace in dlmopen()");

  const SharedPolicy& host_policy = state.tables().host_policy;
  const Request request{.space = space.get(),
                        .policy = is_loaded_code ? caller->policy()
                                  : host_policy  ? host_policy
                                                 : plain_policy(),
                        .caller = caller,
                        .is_dlopen = true,
                        .is_lazy = (mode & binding_modes) == elf::rtld_lazy,
                        .only_if_loaded = (mode & elf::rtld_noload) != 0,
                        .promotes = (mode & elf::rtld_global) != 0,
                        .keeps = (mode & elf::rtld_nodelete) != 0,
                        .binds_deep = (mode & elf::rtld_deepbind) != 0,
                        .takes_dlls = takes_dlls};
  auto library = load_observed(request, file);
  if (!library) return as_glibc_says(library.take_error());
  if (*library == nullptr) return nullptr;
  ScopeExit close_again([&] { free_handle(**library, is_loaded_code ? &caller->space() : nullptr); });
  void* const handle = &handle_of(**library);
  close_again.dismiss();
  return handle;
}

void* open_reporting(Address caller, std::optional<elf::Lmid> space, const char* file, int mode, bool takes_dlls) {
  const WrappedCall call = WrappedCall::end(space ? link::Interposer::dlmopen : link::Interposer::dlopen, caller);
  return reporting<void*>(nullptr, [&] { return open_library(call.caller(), space, file, mode, takes_dlls); });
}

}  // namespace

void set_host_policy(SharedPolicy policy) {
  const LoaderLock lock;
  state.tables().host_policy = std::move(policy);
}

void set_open_observer(OpenObserver observer) {
  const LoaderLock lock;
  state.dl.open_observer = observer;
}

void* open(Address caller, const char* file, int mode) {
  return open_reporting(caller, std::nullopt, file, mode, !is_preloaded());
}

void* open_in(Address caller, elf::Lmid space, const char* file, int mode) {
  return open_reporting(caller, space, file, mode, !is_preloaded());
}

void* open_any_format(Address caller, std::optional<elf::Lmid> space, const char* file, int mode) {
  return open_reporting(caller, space, file, mode, true);
}

int close(Address caller, void* handle) {
  const WrappedCall call = WrappedCall::end(link::Interposer::dlclose, caller);
  return reporting(-1, [&]() -> Result<int> {
    const LoaderLock lock;
    DLGRAFT_TRY_ASSIGN(Library* const library, library_of(handle));
    if (own_library_of(handle) == nullptr) {
      const LoaderUnlocked unlocked;
      if (platform::close_handle(handle)) return 0;
    } else if (const Library* closer = library_at(call.caller());
               free_handle(*library, closer ? &closer->space() : nullptr)) {
      return 0;
    }
    return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "shared object not open");
  });
}

}  // namespace dlgraft::loader::dl
