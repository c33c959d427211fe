// dladdr and dlinfo.
#include "loader/dl/dl.h"
#include "loader/dl/handles.h"
#include "loader/elf/backend.h"
#include "loader/lock.h"
#include "loader/namespace.h"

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

link::SharedRequester requester_of(ElfLibrary& library) {
  HostLibrary* host = HostLibrary::from(&library);
  return host != nullptr ? host->find_requester(true) : library.requester();
}

Result<int> describe_search(ElfLibrary& library, elf::SearchInfo& result, bool is_size_alone) {
  arena::Vector<arena::String> folders;
  size_t text_size = 0;
  link::Search(link::SearchSettings::of_process(library.policy()->search_paths))
      .for_each_folder(requester_of(library).get(), [&](const arena::String& folder, link::SearchRule rule) {
        if (rule != link::SearchRule::cache) text_size += folders.emplace_back(folder).size() + 1;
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
  const bool has_tls = library.image.tls().has_value();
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
                                     : host != nullptr ? library.tls().block()
                                                       : library.tls().existing_block();
      return 0;
    case elf::rtld_di_phdr:
      *static_cast<const elf::ProgramHeader**>(result) = library.image.layout().headers().data();
      return static_cast<int>(library.image.layout().headers().size());
    default:
      return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "unsupported dlinfo request");
  }
}

}  // namespace

int address(const void* where, elf::AddressInfo* info) { return address_extra(where, info, nullptr, 0); }

int address_extra(const void* where, elf::AddressInfo* info, void** extra, int flags) try {
  const LoaderLock lock;
  const auto found = module_at(address_of(where));
  if (!found || *found == nullptr) return 0;
  Library& library = **found;
  const ElfLibrary* elf = ElfLibrary::from(&library);
  const elf::Symbol* symbol = elf != nullptr ? symbol_at(*elf, address_of(where)) : nullptr;
  *info = {library.path().c_str(), pointer_to(library.start()), nullptr, nullptr};
  // dlgraft's record of a module that the host opened late may be made anew, while the system loader's name lasts.
  if (library.is_host()) info->dli_fname = link_map_of(library)->l_name;
  if (const auto arguments = platform::program_arguments(); *info->dli_fname == '\0' && arguments.count > 0) {
    info->dli_fname = arguments.values[0];
  }
  if (symbol != nullptr) {
    info->dli_sname = elf->image.symbols().name_of(*symbol).data();
    info->dli_saddr = pointer_to(elf->address_of(*symbol));
  }
  if (flags == elf::rtld_dl_syment) *extra = const_cast<elf::Symbol*>(symbol);
  if (flags == elf::rtld_dl_linkmap) *extra = link_map_of(library);
  return 1;
} catch (const std::bad_alloc&) {
  return 0;
}

int info(void* handle, int request, void* result) {
  return reporting(-1, [&]() -> Result<int> {
    const LoaderLock lock;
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
