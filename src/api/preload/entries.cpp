// The dlopen family under its plain names, for a program that knows nothing of dlgraft. A library that the program is
// linked to comes after this one in the global scope, so its wrappers are called from here.
#include "api/preload/settings.h"
#include "loader/dl/dl.h"
#include "loader/dl/wrappers.h"
#include "loader/forks.h"
#include "platform/platform.h"

using namespace dlgraft;
namespace dl = loader::dl;
using link::Interposer;

namespace {

template <typename Returned, typename... Parameters>
Returned pass_on(Interposer which, Returned (*function)(Address, Parameters...), Address caller,
                 std::type_identity_t<Parameters>... arguments) {
  return dl::call_wrapped(dl::later_wrapper(which), which, function, caller, arguments...);
}

// For the functions to which their caller does not matter.
template <typename Function>
Function* next(Interposer which, Function* function) {
  const Address wrapper = dl::later_wrapper(which);
  return wrapper != Address() ? pointer_to<Function>(wrapper) : function;
}

}  // namespace

bool dl::is_preloaded() noexcept { return true; }

extern "C" {

DLGRAFT_API void* dlopen(const char* file, int mode) noexcept {
  preload::apply_settings();
  return pass_on(Interposer::dlopen, dl::open, DLGRAFT_CALLER, file, mode);
}

DLGRAFT_API void* dlmopen(elf::Lmid space, const char* file, int mode) noexcept {
  preload::apply_settings();
  return pass_on(Interposer::dlmopen, dl::open_in, DLGRAFT_CALLER, space, file, mode);
}

DLGRAFT_API void* dlsym(void* handle, const char* name) noexcept {
  return pass_on(Interposer::dlsym, dl::symbol, DLGRAFT_CALLER, handle, name);
}

DLGRAFT_API void* dlvsym(void* handle, const char* name, const char* version) noexcept {
  return pass_on(Interposer::dlvsym, dl::versioned_symbol, DLGRAFT_CALLER, handle, name, version);
}

DLGRAFT_API int dlclose(void* handle) noexcept {
  return pass_on(Interposer::dlclose, dl::close, DLGRAFT_CALLER, handle);
}
DLGRAFT_API char* dlerror() noexcept { return next(Interposer::dlerror, dl::error)(); }

DLGRAFT_API int dladdr(const void* address, elf::AddressInfo* info) noexcept {
  return next(Interposer::dladdr, dl::address)(address, info);
}

DLGRAFT_API int dladdr1(const void* address, elf::AddressInfo* info, void** extra, int flags) noexcept {
  return next(Interposer::dladdr1, dl::address_extra)(address, info, extra, flags);
}

DLGRAFT_API int dlinfo(void* handle, int request, void* result) noexcept {
  return next(Interposer::dlinfo, dl::info)(handle, request, result);
}

DLGRAFT_API int dl_iterate_phdr(elf::PhdrVisitor* visit, void* context) { return dl::iterate(visit, context); }

// What pthread_atfork calls. The program's libraries are initialised before this one, and dlgraft's handlers must be
// older than theirs all the same.
DLGRAFT_API int __register_atfork(void (*before)(), void (*in_parent)(), void (*in_child)(), void* owner) {
  static constinit std::atomic<decltype(&__register_atfork)> libcs{nullptr};
  loader::ForkGuard::add_handlers();
  if (libcs == nullptr) libcs = pointer_to<decltype(__register_atfork)>(platform::libc_function("__register_atfork"));
  return libcs.load()(before, in_parent, in_child, owner);
}

// The link redirects dlgraft's own calls here, since the plain name is the one above.
int __wrap_dl_iterate_phdr(elf::PhdrVisitor* visit, void* context) {
  static constinit std::atomic<elf::IteratePhdr*> libcs{nullptr};
  if (libcs == nullptr) libcs = pointer_to<elf::IteratePhdr>(platform::libc_function("dl_iterate_phdr"));
  return libcs.load()(visit, context);
}
}
