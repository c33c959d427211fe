// dladdr and dlinfo.
#include "loader/dl/dl.h"
#include "loader/dl/handles.h"
#include "loader/elf/backend.h"
#include "loader/lock.h"
#include "loader/namespace.h"
#include "os/process.h"

namespace dlgraft::loader::dl {
namespace {

// The exported symbol that covers the address and starts nearest to it.
const elf::Symbol* symbol_at(const link::Object& object, Address address) {
  const uint64_t wanted = (address - object.bias).value;
  const elf::Symbol* best = nullptr;
  for (const elf::Symbol& symbol : object.image.symbols().all()) {
    const uint64_t size = elf::is_defined(symbol) ? symbol.st_size : 0;
    if (wanted - symbol.st_value >= std::max<uint64_t>(size, 1) || !elf::is_offered(symbol)) continue;
    if (elf::type_of(symbol) == elf::stt_tls || symbol.st_shndx == elf::shn_abs) continue;
    if (best == nullptr || best->st_value < symbol.st_value) best = &symbol;
  }
  return best;
}

void describe_address(Library& library, Address address, elf::AddressInfo& info, void** extra, int flags) {
  const ElfLibrary* elf = ElfLibrary::from(&library);
  const elf::Symbol* symbol = elf != nullptr ? symbol_at(*elf, address) : nullptr;
  // The record of a module of the host's may not last, while the system loader's name for it does.
  const char* const path = library.is_host() ? link_map_of(library)->l_name : library.path().c_str();
  info = {name_for_callers(path), pointer_to(library.start()), nullptr, nullptr};
  if (symbol != nullptr) {
    info.dli_sname = elf->image.symbols().name_of(*symbol).data();
    info.dli_saddr = pointer_to(elf->address_of(*symbol));
  }
  if (flags == elf::rtld_dl_syment) *extra = const_cast<elf::Symbol*>(symbol);
  if (flags == elf::rtld_dl_linkmap) *extra = link_map_of(library);
}

// Gives `visit` the module at an address, if there is one. It calls no malloc, and waits for no load.
bool visit_module_at(Address address, FunctionRef<void(Library&)> visit) {
  {
    const runtime::ReadSection reading;
    if (Library* library = library_at(address)) return visit(*library), true;
  }
  const auto startup = ElfBackend::get().read_startup_modules();
  if (HostLibrary* library = startup ? (*startup)->find_by_address(address) : nullptr) return visit(*library), true;

  const elf::LinkMap* const map = platform::link_map_at(address);
  bool is_found = false;
  const auto read_module = [&] {
    const auto running = platform::module_at(address);
    const auto library = running ? HostLibrary::read(*running) : std::unique_ptr<HostLibrary>();
    if ((is_found = library && *library)) visit(**library);
  };
  if (map == nullptr) return false;
  // The host may be closing any other module that it opened late.
  map == platform::link_map_at(os::vdso_address()) ? read_module()
                                                   : platform::with_modules_held_if_possible(read_module);
  return is_found;
}

void try_to_read_startup_modules() noexcept try {
  (void)ElfBackend::get().read_startup_modules();
} catch (const std::bad_alloc&) {
  return;
}

link::SharedRequester requester_of(ElfLibrary& library) {
  const HostLibrary* host = HostLibrary::from(&library);
  return host != nullptr ? host->passing_requester() : library.requester();
}

Result<int> describe_search(ElfLibrary& library, elf::SearchInfo& result, bool is_size_alone) {
  arena::Vector<arena::String> folders;
  size_t text_size = 0;
  link::Files files({.offered = library.policy()->archives});
  link::SearchSettings settings = link::SearchSettings::of_process(files, library.policy()->search_paths);
  settings.library_path = {};
  link::Search(settings).for_each_folder(requester_of(library).get(),
                                         [&](const arena::String& folder, link::SearchRule rule) {
                                           if (rule != link::SearchRule::cache)
                                             text_size += folders.emplace_back(folder).size() + 1;
                                           return false;
                                         });
  const size_t text_at = sizeof result + folders.size() * sizeof(elf::SearchFolder);
  if (is_size_alone) {
    result.dls_size = text_at + text_size;
  } else if (result.dls_size < text_at + text_size) {
    return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the buffer is smaller than RTLD_DI_SERINFOSIZE asks for");
  } else {
    char* text = reinterpret_cast<char*>(&result) + text_at;
    auto* next = reinterpret_cast<elf::SearchFolder*>(&result + 1);
    for (const arena::String& folder : folders) {
      *next++ = {text, 0};
      text = stpcpy(text, folder.c_str()) + 1;
    }
  }
  result.dls_cnt = static_cast<unsigned>(folders.size());
  return 0;
}

Result<int> describe_elf(ElfLibrary& library, int request, void* result) {
  const bool has_tls = library.image.tls() != nullptr;
  const HostLibrary* host = HostLibrary::from(&library);
  switch (request) {
    case elf::rtld_di_origin: {
      const link::SharedRequester requester = requester_of(library);
      if (requester->origin.empty())
        return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{library.path()}, ": it has no folder");
      stpcpy(static_cast<char*>(result), requester->origin.c_str());
      return 0;
    }
    case elf::rtld_di_serinfo:
    case elf::rtld_di_serinfosize:
      return describe_search(library, *static_cast<elf::SearchInfo*>(result), request == elf::rtld_di_serinfosize);
    case elf::rtld_di_tls_modid:
      *static_cast<size_t*>(result) = !has_tls ? 0 : host != nullptr ? host->system_tls().id : library.tls().id();
      return 0;
    case elf::rtld_di_tls_data:
      *static_cast<void**>(result) = !has_tls          ? nullptr
                                     : host != nullptr ? library.tls_block()
                                                       : library.tls().existing_block();
      return 0;
    case elf::rtld_di_phdr:
      *static_cast<const elf::ProgramHeader**>(result) = library.image.mapped_headers();
      return static_cast<int>(library.image.layout().headers().size());
    default:
      return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "unsupported dlinfo request");
  }
}

}  // namespace

int address(const void* where, elf::AddressInfo* info) { return address_extra(where, info, nullptr, 0); }

int address_extra(const void* where, elf::AddressInfo* info, void** extra, int flags) try {
  const Address address = address_of(where);
  return visit_module_at(address, [&](Library& library) { describe_address(library, address, *info, extra, flags); });
} catch (const std::bad_alloc&) {
  return 0;
}

int iterate(elf::PhdrVisitor* visit, void* context) {
  // The first reading takes the list lock, which would make another thread's first lookup wait for this walk.
  try_to_read_startup_modules();
  return runtime::iterate_phdr(visit, context);
}

int info(void* handle, int request, void* result) {
  return reporting(-1, [&]() -> Result<int> {
    std::optional<LoaderLock> lock;
    if (own_library_of(handle) == nullptr) {
      const bool is_link_map = !elf::is_rtld_default(handle) && !elf::is_rtld_next(handle);
      if (const auto answer = is_link_map ? platform::describe_handle(handle, request, result) : std::nullopt) {
        return *answer >= 0 ? Result<int>(*answer) : fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "unsupported dlinfo request");
      }
      lock.emplace();
    }
    DLGRAFT_TRY_ASSIGN(Library* const library, library_of(handle));
    if (request == elf::rtld_di_lmid) {
      *static_cast<elf::Lmid*>(result) = library->is_host() ? 0 : std::max<elf::Lmid>(library->space().id(), 0);
    } else if (request == elf::rtld_di_linkmap) {
      *static_cast<elf::LinkMap**>(result) = link_map_of(*library);
    } else if (ElfLibrary* elf = ElfLibrary::from(library)) {
      return describe_elf(*elf, request, result);
    } else {
      return fail(DLGRAFT_ERROR_UNSUPPORTED, "unsupported dlinfo request for a DLL");
    }
    return 0;
  });
}

}  // namespace dlgraft::loader::dl
