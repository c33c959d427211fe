// See win32/arch/windows_exceptions.h.
#pragma once

#include "win32/arch/x86_64/native/windows_abi.h"
#include "win32/arch/x86_64/windows_unwind.h"

namespace dlgraft::arch {

namespace windows = win_x64;

// A funclet finds all that it needs through the establisher frame.
struct FuncletRegisters {
  explicit FuncletRegisters(const windows::Context& /*context*/) {}
};

// Not inlined, because GCC may merge two calls that differ only in their convention.
[[gnu::noinline]] inline uint64_t call_funclet(Address code, uint64_t argument, uint64_t establisher,
                                               const FuncletRegisters* /*registers*/) {
  return reinterpret_cast<uint64_t(WINAPI*)(uint64_t, uint64_t)>(code.value)(argument, establisher);
}

inline uint64_t without_signature(uint64_t return_address) { return return_address; }
inline bool wraps_host_callback(uint64_t /*pc*/) { return false; }
inline void set_teb(windows::Context& /*context*/, void* /*teb*/) {}

}  // namespace dlgraft::arch
