#include <cerrno>

#include "loader/dl/dl.h"
#include "loader/dl/handles.h"
#include "loader/elf/host.h"
#include "loader/lifetime.h"
#include "loader/lock.h"
#include "os/process.h"

namespace dlgraft::loader::dl {
namespace {

constexpr int known_modes = RTLD_BINDING_MASK | RTLD_NOLOAD | RTLD_DEEPBIND | RTLD_GLOBAL | RTLD_NODELETE;

SharedPolicy& host_policy() {
  static Immortal<SharedPolicy> policy(plain_policy());
  return *policy;
}

constinit OpenObserver open_observer = nullptr;

Result<Library*> load_observed(const Request& request, std::string_view file) {
  if (open_observer == nullptr) return load_by_name(request, file);
  const uint64_t newest_before = Namespace::newest_load_order();
  const uint64_t start_ns = os::monotonic_ns();
  auto library = load_by_name(request, file);
  Opening opening{file, library ? *library : nullptr, {}, os::monotonic_ns() - start_ns, 0};
  if (!library) opening.error = library.error().message;
  try {
    if (opening.library != nullptr && opening.library->life.load_order > newest_before) {
      for (const Library* member : (*library)->closure())
        opening.libraries_mapped += member->life.load_order > newest_before;
    }
    open_observer(opening);
  } catch (const std::bad_alloc&) {
    return library;  // the load itself has succeeded
  }
  return library;
}

// Programs match on glibc's words for these.
Error as_glibc_says(Error error, std::string_view file) {
  if (error.code == DLGRAFT_ERROR_FILE_NOT_FOUND && error.system_error == ENOENT) {
    error.message = concat(Untrusted{file}, ": cannot open shared object file: No such file or directory",
                           file.find('/') == std::string_view::npos ? concat("\n  ", error.message) : "");
  } else if (const size_t cause = error.message.find(": it is a linker script");
             error.code == DLGRAFT_ERROR_BAD_IMAGE && cause != std::string::npos) {
    // Foreign-function interfaces take this as their cue to read the script.
    error.message.insert(cause, ": invalid ELF header");
  }
  return error;
}

// Without a namespace, it is the caller's.
Result<void*> open_library(Address caller_address, std::optional<Lmid_t> space_id, const char* file, int mode) {
  if ((mode & RTLD_BINDING_MASK) == 0 || (mode & ~known_modes) != 0) {
    return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "invalid mode for dlopen(): it takes RTLD_LAZY or RTLD_NOW");
  }
  const LoaderLock lock;
  if (file == nullptr || *file == '\0') {
    if (space_id.value_or(LM_ID_BASE) != LM_ID_BASE) {
      return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "invalid namespace: the program is in the default one");
    }
    DLGRAFT_TRY_ASSIGN(const Host* host, Host::current());
    add_handle(host->program());
    // Programs read this handle as the head of glibc's list.
    host->program().entry().map.l_next = link_map_of(host->program())->l_next;
    return &host->program().entry();
  }
  DLGRAFT_TRY_ASSIGN(Library* const caller, module_at(caller_address));
  const bool is_loaded_code = caller != nullptr && caller->space() != nullptr;
  Namespace* space =
      is_loaded_code && caller->space() != &Namespace::the_system() ? caller->space() : &Namespace::the_default();
  if (space_id) space = *space_id == LM_ID_NEWLM ? &Namespace::create() : Namespace::find(*space_id);
  if (space == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "invalid target namespace in dlmopen()");
  if (space_id != LM_ID_NEWLM) ++space->references;
  const ScopeExit drop_space([&] { drop_reference(*space); });
  const Request request{.space = space,
                        .policy = is_loaded_code ? caller->policy() : host_policy(),
                        .caller = caller,
                        .is_lazy = (mode & RTLD_BINDING_MASK) == RTLD_LAZY,
                        .only_if_loaded = (mode & RTLD_NOLOAD) != 0,
                        .promotes = (mode & RTLD_GLOBAL) != 0,
                        .keeps = (mode & RTLD_NODELETE) != 0,
                        .binds_deep = (mode & RTLD_DEEPBIND) != 0};
  auto library = load_observed(request, file);
  if (!library) return as_glibc_says(library.take_error(), file);
  // Nothing else would keep a namespace that dlmopen made.
  if (*library != nullptr && request.keeps && space_id == LM_ID_NEWLM) ++space->references;
  return *library != nullptr ? &(*library)->entry() : nullptr;
}

}  // namespace

void set_host_policy(SharedPolicy policy) {
  const LoaderLock lock;
  host_policy() = std::move(policy);
}

void set_open_observer(OpenObserver observer) {
  const LoaderLock lock;
  open_observer = observer;
}

void* open(Address caller, const char* file, int mode) {
  return reporting<void*>(nullptr, [&] { return open_library(caller, std::nullopt, file, mode); });
}

void* open_in(Address caller, Lmid_t space, const char* file, int mode) {
  return reporting<void*>(nullptr, [&] { return open_library(caller, space, file, mode); });
}

int close(Address caller, void* handle) {
  return reporting(-1, [&]() -> Result<int> {
    const LoaderLock lock;
    DLGRAFT_TRY_ASSIGN(Library* const library, library_of(handle));
    if (own_library_of(handle) == nullptr) {
      auto* const system_close = Host::known().system_function<decltype(dlclose)>("dlclose");
      const LoaderUnlocked unlocked;
      if (system_close != nullptr && system_close(handle) == 0) return 0;
    } else if (const Library* closer = library_at(caller); free_handle(*library, closer ? closer->space() : nullptr)) {
      return 0;
    }
    return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "shared object not open");
  });
}

}  // namespace dlgraft::loader::dl
