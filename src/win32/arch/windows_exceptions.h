// This machine's side of Windows' exceptions: its contexts and tables as `arch::windows`, and what takes assembly.
//
// In namespace dlgraft::arch, each architecture also defines:
//   FuncletRegisters                       what a funclet shares with its function besides the frame, from a Context
//   call_funclet(code, argument, establisher, registers)
//   without_signature(return_address)
//   wraps_host_callback(pc)                whether a frame of dlgraft stands there for a callback of the host
//   set_teb(context, teb)                  for a context that was captured in the host's code
#pragma once

#include "base/units.h"
#include "win32/arch/windows_abi.h"

#if defined(__x86_64__)
#include "win32/arch/x86_64/native/windows_exceptions.h"
#elif defined(__aarch64__)
#include "win32/arch/aarch64/native/windows_exceptions.h"
#endif

namespace dlgraft::arch {

#pragma GCC visibility push(hidden)
extern "C" {

// The caller's registers as they are on return: RtlCaptureContext.
WINAPI void win32_capture_context(windows::Context* context);
// On ARM64 it loses x16 and x17, which no call preserves.
[[noreturn]] void win32_restore_context(const windows::Context* context);

// For DLLs alone to call.
void win32_set_jump();
void win32_probe_stack();

// Calls `function(argument)` from a frame that a stack walk knows by its pc, which is win32_marked_return. The stack
// pointer of that frame points at `marker`, and is stored in `*marker`. The frame saves every register that a call
// preserves, so a context with that pc and stack pointer is enough to return from the call.
void win32_call_marked(uint64_t* marker, void (*function)(void*), void* argument);
extern const char win32_marked_return[];

void win32_call_on_stack(uint64_t top, void (*function)(void*), void* argument);
}
#pragma GCC visibility pop

// An exception that the CPU has raised, as Windows would report it.
struct HardwareException {
  uint32_t code = 0;
  uint32_t parameter_count = 0;
  uint64_t parameters[3] = {};
};

// These take the ucontext_t and the siginfo_t of a signal handler.
struct Interruption {
  uint64_t pc;
  uint64_t sp;
};
Interruption interruption_from_signal(const void* signal_context);
void context_from_signal(const void* signal_context, windows::Context& context);
void context_to_signal(const windows::Context& context, void* signal_context);
// It may move the context's pc back to the instruction that trapped.
HardwareException exception_from_signal(const void* signal_info, const void* signal_context, const Memory& memory,
                                        windows::Context& context);

}  // namespace dlgraft::arch
