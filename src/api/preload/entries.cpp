// The dlopen family under its plain names, for a program that knows nothing of dlgraft.
#include "api/preload/early_lookup.h"
#include "api/preload/settings.h"
#include "loader/dl/dl.h"
#include "loader/dl/handles.h"
#include "loader/elf/interposers.h"
#include "loader/state.h"

using namespace dlgraft;
namespace dl = loader::dl;

namespace {

// A sanitizer asks for the next definition of each function that it wraps, some by version and some in vain, and until
// it has them all its wrappers crash. So this takes no lock, and calls no malloc. With no value, the loader has to
// answer.
std::optional<void*> find_while_starting(Address caller, void* handle, const char* name, const char* version) {
  if (!elf::is_rtld_next(handle) && !elf::is_rtld_default(handle)) return std::nullopt;
  if (!preload::is_starting() || loader::state.newest_load_order != 0) return std::nullopt;
  const std::optional<void*> found = preload::find_early(name, version, elf::is_rtld_next(handle) ? caller : Address());
  if (!found) {
    static constinit thread_local char message[96] = "undefined symbol: ";
    constexpr size_t name_at = sizeof "undefined symbol: " - 1;
    message[name_at + std::string_view(name).copy(message + name_at, sizeof message - name_at - 1)] = '\0';
    dl::set_lasting_error(message);
    return nullptr;
  }
  if (*found == nullptr) return std::nullopt;
  dl::clear_error();
  const elf::SymbolQuery query(name);
  const auto interposer = query.name.starts_with("dl") ? link::find_interposer(query) : std::nullopt;
  if (!interposer || *found != preload::find_in_libc(name)) return found;
  return pointer_to(loader::interposer_for(*interposer, nullptr));
}

}  // namespace

extern "C" {

DLGRAFT_API void* dlopen(const char* file, int mode) noexcept {
  preload::apply_settings();
  return dl::open(DLGRAFT_CALLER, file, mode);
}

DLGRAFT_API void* dlmopen(elf::Lmid space, const char* file, int mode) noexcept {
  preload::apply_settings();
  return dl::open_in(DLGRAFT_CALLER, space, file, mode);
}

DLGRAFT_API void* dlsym(void* handle, const char* name) noexcept {
  if (const auto found = find_while_starting(DLGRAFT_CALLER, handle, name, nullptr)) return *found;
  const bool is_in_global_scope =
      (elf::is_rtld_default(handle) || elf::is_rtld_next(handle)) && loader::library_at(DLGRAFT_CALLER) == nullptr;
  // For the family's own names, the next definition would be libc's, which knows nothing of dlgraft's handles.
  if (is_in_global_scope && !std::string_view(name).starts_with("dl")) {
    if (void* found = preload::find_early(name, nullptr, elf::is_rtld_next(handle) ? DLGRAFT_CALLER : Address())
                          .value_or(nullptr)) {
      dl::clear_error();
      return found;
    }
  }
  return dl::symbol(DLGRAFT_CALLER, handle, name);
}

DLGRAFT_API void* dlvsym(void* handle, const char* name, const char* version) noexcept {
  if (const auto found = find_while_starting(DLGRAFT_CALLER, handle, name, version)) return *found;
  return dl::versioned_symbol(DLGRAFT_CALLER, handle, name, version);
}

DLGRAFT_API int dlclose(void* handle) noexcept { return dl::close(DLGRAFT_CALLER, handle); }
DLGRAFT_API char* dlerror() noexcept { return dl::error(); }
DLGRAFT_API int dladdr(const void* address, elf::AddressInfo* info) noexcept { return dl::address(address, info); }

DLGRAFT_API int dladdr1(const void* address, elf::AddressInfo* info, void** extra, int flags) noexcept {
  return dl::address_extra(address, info, extra, flags);
}

DLGRAFT_API int dlinfo(void* handle, int request, void* result) noexcept { return dl::info(handle, request, result); }

DLGRAFT_API int dl_iterate_phdr(elf::PhdrVisitor* visit, void* context) {
  return runtime::iterate_phdr(visit, context);
}
}
