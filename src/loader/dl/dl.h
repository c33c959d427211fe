// The dlopen family, as glibc has it. `caller` is any address in the module that calls, which decides the namespace,
// the policy, the search paths and the meaning of RTLD_DEFAULT and RTLD_NEXT.
#pragma once

#include "elf/dl_abi.h"
#include "loader/dl/state.h"
#include "loader/library.h"

// For `caller`. A macro, because it must be read in the entry point's own frame.
#define DLGRAFT_CALLER ::dlgraft::address_of(__builtin_return_address(0))

namespace dlgraft::loader::dl {

// Under `dlgraft run` these two refuse a DLL, as the program expects glibc's.
void* open(Address caller, const char* file, int mode);
void* open_in(Address caller, elf::Lmid space, const char* file, int mode);
// For a caller that names dlgraft. With no `space` it is dlopen, and otherwise dlmopen.
void* open_any_format(Address caller, std::optional<elf::Lmid> space, const char* file, int mode);
void* symbol(Address caller, void* handle, const char* name);
void* versioned_symbol(Address caller, void* handle, const char* name, const char* version);
// Those two give dlgraft's own functions in place of the dlopen family. This does not, and its version may be null.
void* uninterposed_symbol(Address caller, void* handle, const char* name, const char* version);
int close(Address caller, void* handle);
char* error();
int address(const void* where, elf::AddressInfo* info);
int address_extra(const void* where, elf::AddressInfo* info, void** extra, int flags);
int info(void* handle, int request, void* result);
int iterate(elf::PhdrVisitor* visit, void* context);
// As <execinfo.h> has them. The C library's own ask the system loader alone.
char** backtrace_symbols(void* const* frames, int count);
void backtrace_symbols_fd(void* const* frames, int count, int descriptor);

// One call of dlopen or dlmopen with a name.
struct Opening {
  std::string_view name;
  const Library* library;  // null if it failed, or was not loaded and RTLD_NOLOAD was given
  std::string_view error;
  uint64_t start_ns;  // by os::monotonic_ns
  uint64_t nanoseconds;
  size_t libraries_mapped;  // by this call, apart from those that initialisers opened

  bool is_prepared() const { return libraries_mapped != 0 && library->origin() == DLGRAFT_ORIGIN_PREPARED; }
};
void set_open_observer(OpenObserver observer);

// For what the host's own modules open. It starts as the plain policy.
void set_host_policy(SharedPolicy policy);

}  // namespace dlgraft::loader::dl
