// See win32/arch/windows_exceptions.h.
#pragma once

#include "win32/arch/aarch64/windows_unwind.h"

namespace dlgraft::arch {

namespace windows = win_arm64;
using windows::FuncletRegisters;

extern "C" [[gnu::visibility("hidden")]] uint64_t win32_call_funclet(uint64_t argument, uint64_t establisher,
                                                                     uint64_t code, const FuncletRegisters* registers);

inline uint64_t call_funclet(Address code, uint64_t argument, uint64_t establisher, const FuncletRegisters* registers) {
  return win32_call_funclet(argument, establisher, code.value, registers);
}

inline uint64_t without_signature(uint64_t return_address) {
  register uint64_t lr asm("x30") = return_address;
  asm("hint 7" : "+r"(lr));  // xpaclri
  return lr;
}

extern "C" [[gnu::visibility("hidden")]] const char win32_return_from_host[];
inline bool wraps_host_callback(uint64_t pc) { return pc == address_of(win32_return_from_host).value; }

inline void set_teb(windows::Context& context, void* teb) { context.x[18] = address_of(teb).value; }

}  // namespace dlgraft::arch
