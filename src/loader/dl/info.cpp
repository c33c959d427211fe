// dladdr and dlinfo.
#include "loader/dl/dl.h"
#include "loader/dl/handles.h"
#include "loader/elf/host.h"
#include "loader/lock.h"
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
    if (elf::type_of(symbol) == STT_TLS || symbol.st_shndx == SHN_ABS) continue;
    if (best == nullptr || best->st_value < symbol.st_value) best = &symbol;
  }
  return best;
}

SharedRequester requester_of(ElfLibrary& library) {
  return library.space() != nullptr ? library.requester() : static_cast<HostLibrary&>(library).requester(true);
}

Result<int> describe_search(ElfLibrary& library, Dl_serinfo& result, bool is_size_alone) {
  std::vector<std::string> folders;
  size_t text_size = 0;
  link::Search(link::SearchSettings::of_process(library.policy()->search_paths))
      .for_each_folder(requester_of(library).get(), [&](const std::string& folder, link::SearchRule rule) {
        if (rule != link::SearchRule::cache) text_size += folders.emplace_back(folder).size() + 1;
        return false;
      });
  const size_t text_at = offsetof(Dl_serinfo, dls_serpath) + folders.size() * sizeof(Dl_serpath);
  if (is_size_alone) {
    result.dls_size = text_at + text_size;
  } else if (result.dls_size < text_at + text_size) {
    return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the buffer is smaller than RTLD_DI_SERINFOSIZE asks for");
  } else {
    char* text = reinterpret_cast<char*>(&result) + text_at;
    Dl_serpath* next = result.dls_serpath;
    for (const std::string& folder : folders) {
      *next++ = {text, 0};
      text = stpcpy(text, folder.c_str()) + 1;
    }
  }
  result.dls_cnt = static_cast<unsigned>(folders.size());
  return 0;
}

Result<int> describe_elf(ElfLibrary& library, int request, void* result) {
  const bool has_tls = library.image.tls().has_value();
  const auto* host = library.space() == nullptr ? static_cast<const HostLibrary*>(&library) : nullptr;
  switch (request) {
    case RTLD_DI_ORIGIN: {
      const SharedRequester requester = requester_of(library);
      if (requester->origin.empty())
        return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{library.path}, ": it has no folder");
      stpcpy(static_cast<char*>(result), requester->origin.c_str());
      return 0;
    }
    case RTLD_DI_SERINFO:
    case RTLD_DI_SERINFOSIZE:
      return describe_search(library, *static_cast<Dl_serinfo*>(result), request == RTLD_DI_SERINFOSIZE);
    case RTLD_DI_TLS_MODID:
      *static_cast<size_t*>(result) = !has_tls ? 0 : host != nullptr ? host->system_tls().id : library.tls().id();
      return 0;
    case RTLD_DI_TLS_DATA:
      *static_cast<void**>(result) = !has_tls          ? nullptr
                                     : host != nullptr ? library.tls().block()
                                                       : library.tls().existing_block();
      return 0;
    case RTLD_DI_PHDR:
      *static_cast<const Elf64_Phdr**>(result) = library.image.layout().headers().data();
      return static_cast<int>(library.image.layout().headers().size());
    default:
      return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "unsupported dlinfo request");
  }
}

}  // namespace

int address(const void* where, Dl_info* info) { return address_extra(where, info, nullptr, 0); }

int address_extra(const void* where, Dl_info* info, void** extra, int flags) try {
  const LoaderLock lock;
  const auto found = module_at(address_of(where));
  if (!found || *found == nullptr) return 0;
  Library& library = **found;
  const ElfLibrary* elf = ElfLibrary::from(&library);
  const elf::Symbol* symbol = elf != nullptr ? symbol_at(*elf, address_of(where)) : nullptr;
  *info = {library.location().c_str(), pointer_to(library.entry().start), nullptr, nullptr};
  // dlgraft's record of a module that the host opened late may be made anew, while glibc's name lasts.
  if (library.space() == nullptr) info->dli_fname = link_map_of(library)->l_name;
  if (const auto arguments = os::program_arguments(); *info->dli_fname == '\0' && arguments.count > 0) {
    info->dli_fname = arguments.values[0];
  }
  if (symbol != nullptr) {
    info->dli_sname = elf->image.symbols().name_of(*symbol).data();
    info->dli_saddr = pointer_to(elf->address_of(*symbol));
  }
  if (flags == RTLD_DL_SYMENT) *extra = const_cast<elf::Symbol*>(symbol);
  if (flags == RTLD_DL_LINKMAP) *extra = link_map_of(library);
  return 1;
} catch (const std::bad_alloc&) {
  return 0;
}

int info(void* handle, int request, void* result) {
  return reporting(-1, [&]() -> Result<int> {
    const LoaderLock lock;
    DLGRAFT_TRY_ASSIGN(Library* const library, library_of(handle));
    if (request == RTLD_DI_LMID) {
      *static_cast<Lmid_t*>(result) = library->space() != nullptr ? std::max<Lmid_t>(library->space()->id(), 0) : 0;
    } else if (request == RTLD_DI_LINKMAP) {
      *static_cast<link_map**>(result) = link_map_of(*library);
    } else if (ElfLibrary* elf = ElfLibrary::from(library)) {
      return describe_elf(*elf, request, result);
    } else {
      return fail(DLGRAFT_ERROR_UNSUPPORTED, "unsupported dlinfo request for a DLL");
    }
    return 0;
  });
}

}  // namespace dlgraft::loader::dl
