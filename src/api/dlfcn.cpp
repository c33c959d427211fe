#include <dlgraft/dlfcn.h>

#include "loader/dl/dl.h"

namespace dl = dlgraft::loader::dl;

void* dlgraft_dlopen(const char* file, int mode) {
  return dl::open_any_format(DLGRAFT_CALLER, std::nullopt, file, mode);
}
void* dlgraft_dlmopen(Lmid_t space, const char* file, int mode) {
  return dl::open_any_format(DLGRAFT_CALLER, space, file, mode);
}
void* dlgraft_dlsym(void* handle, const char* name) { return dl::symbol(DLGRAFT_CALLER, handle, name); }

void* dlgraft_dlvsym(void* handle, const char* name, const char* version) {
  return dl::versioned_symbol(DLGRAFT_CALLER, handle, name, version);
}

int dlgraft_dlclose(void* handle) { return dl::close(DLGRAFT_CALLER, handle); }
char* dlgraft_dlerror() { return dl::error(); }
int dlgraft_dladdr(const void* address, Dl_info* info) {
  return dl::address(address, reinterpret_cast<dlgraft::elf::AddressInfo*>(info));
}

int dlgraft_dladdr1(const void* address, Dl_info* info, void** extra, int flags) {
  return dl::address_extra(address, reinterpret_cast<dlgraft::elf::AddressInfo*>(info), extra, flags);
}

int dlgraft_dlinfo(void* handle, int request, void* result) { return dl::info(handle, request, result); }

// A static program has no GOT slots to redirect, so dlgraft-static.pc has the linker send its calls here.
extern "C" [[gnu::weak]] char** __wrap_backtrace_symbols(void* const* frames, int count) {
  return dl::backtrace_symbols(frames, count);
}
extern "C" [[gnu::weak]] void __wrap_backtrace_symbols_fd(void* const* frames, int count, int descriptor) {
  dl::backtrace_symbols_fd(frames, count, descriptor);
}

int dlgraft_dl_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* context) {
  return dl::iterate(reinterpret_cast<dlgraft::elf::PhdrVisitor*>(visit), context);
}
