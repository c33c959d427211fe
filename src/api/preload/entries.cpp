// The dlopen family under its plain names, for a program that knows nothing of dlgraft.
#include "api/preload/early_lookup.h"
#include "api/preload/settings.h"
#include "loader/dl/dl.h"
#include "loader/dl/handles.h"

using namespace dlgraft;
namespace dl = loader::dl;

// It must be read in the entry point's own frame.
#define CALLER address_of(__builtin_return_address(0))

extern "C" {

DLGRAFT_API void* dlopen(const char* file, int mode) noexcept {
  preload::apply_settings();
  return dl::open(CALLER, file, mode);
}

DLGRAFT_API void* dlmopen(Lmid_t space, const char* file, int mode) noexcept {
  preload::apply_settings();
  return dl::open_in(CALLER, space, file, mode);
}

DLGRAFT_API void* dlsym(void* handle, const char* name) noexcept {
  const bool is_in_global_scope =
      (handle == RTLD_DEFAULT || handle == RTLD_NEXT) && loader::library_at(CALLER) == nullptr;
  // For the family's own names, the next definition would be glibc's, which knows nothing of dlgraft's handles.
  if (is_in_global_scope && !std::string_view(name).starts_with("dl")) {
    if (void* found = preload::find_early(name, handle == RTLD_NEXT ? CALLER : Address())) {
      dl::clear_error();
      return found;
    }
  }
  return dl::symbol(CALLER, handle, name);
}

DLGRAFT_API void* dlvsym(void* handle, const char* name, const char* version) noexcept {
  return dl::versioned_symbol(CALLER, handle, name, version);
}

DLGRAFT_API int dlclose(void* handle) noexcept { return dl::close(CALLER, handle); }
DLGRAFT_API char* dlerror() noexcept { return dl::error(); }
DLGRAFT_API int dladdr(const void* address, Dl_info* info) noexcept { return dl::address(address, info); }

DLGRAFT_API int dladdr1(const void* address, Dl_info* info, void** extra, int flags) noexcept {
  return dl::address_extra(address, info, extra, flags);
}

DLGRAFT_API int dlinfo(void* handle, int request, void* result) noexcept { return dl::info(handle, request, result); }

DLGRAFT_API int dl_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* context) {
  return runtime::iterate_phdr(visit, context);
}
}
