// Between Linux's signals and Windows' exceptions.
#include <ucontext.h>

#include "win32/arch/signal_status.h"

namespace dlgraft::arch {
namespace {

// The kernel puts this record first.
fpsimd_context& floating_state(const mcontext_t& machine) {
  return *pointer_to<fpsimd_context>(address_of(machine.__reserved));
}

// Of an instruction that has touched memory. The syndrome register would tell, but not every system passes it on.
bool writes(uint32_t instruction) {
  if ((instruction & 0x0a000000) != 0x08000000) return true;   // no load or store: dc zva
  if ((instruction & 0x3b000000) == 0x18000000) return false;  // a literal
  if ((instruction & 0x3b200c00) == 0x38200000) return true;   // an atomic operation
  if ((instruction & 0x3c000000) == 0x38000000) return (instruction & 0x00c00000) == 0;
  return (instruction & 0x00400000) == 0;
}

// Windows gives meanings to some operands of brk.
HardwareException trap_exception(uint32_t instruction, const windows::Context& context) {
  if ((instruction & 0xffe0001f) != 0xd4200000) return {status::SINGLE_STEP};
  switch ((instruction >> 5) & 0xffff) {
    case 0xf000:
      return {status::BREAKPOINT, 1};
    case 0xf001:
      return {status::ASSERTION_FAILURE};
    case 0xf003:  // __fastfail
      return {status::STACK_BUFFER_OVERRUN, 1, {context.x[0]}};
    case 0xf004:
      return {status::INTEGER_DIVIDE_BY_ZERO};
    default:
      return {status::ILLEGAL_INSTRUCTION};
  }
}

}  // namespace

Interruption interruption_from_signal(const void* signal_context) {
  const mcontext_t& machine = static_cast<const ucontext_t*>(signal_context)->uc_mcontext;
  return {machine.pc, machine.sp};
}

void context_from_signal(const void* signal_context, windows::Context& context) {
  const mcontext_t& machine = static_cast<const ucontext_t*>(signal_context)->uc_mcontext;
  const fpsimd_context& floating = floating_state(machine);
  context.flags = windows::Context::all_captured;
  context.cpsr = static_cast<uint32_t>(machine.pstate);
  std::memcpy(context.x, machine.regs, sizeof context.x);
  context.sp() = machine.sp;
  context.pc = machine.pc;
  std::memcpy(context.v, floating.vregs, sizeof context.v);
  context.fpcr = floating.fpcr;
  context.fpsr = floating.fpsr;
}

void context_to_signal(const windows::Context& context, void* signal_context) {
  constexpr uint64_t condition_flags = 0xf0000000;
  mcontext_t& machine = static_cast<ucontext_t*>(signal_context)->uc_mcontext;
  fpsimd_context& floating = floating_state(machine);
  machine.pstate = (machine.pstate & ~condition_flags) | (context.cpsr & condition_flags);
  std::memcpy(machine.regs, context.x, sizeof context.x);
  machine.sp = context.sp();
  machine.pc = context.pc;
  std::memcpy(floating.vregs, context.v, sizeof context.v);
  floating.fpcr = context.fpcr;
  floating.fpsr = context.fpsr;
}

HardwareException exception_from_signal(const void* signal_info, const void* /*signal_context*/, const Memory& memory,
                                        windows::Context& context) {
  const auto& info = *static_cast<const siginfo_t*>(signal_info);
  const uint32_t instruction = memory.read<uint32_t>(context.pc).value_or(0);
  switch (info.si_signo) {
    case SIGILL:
      return {status::ILLEGAL_INSTRUCTION};
    case SIGTRAP:
      return trap_exception(instruction, context);
    case SIGFPE:
      return arithmetic_exception(info);
    default:
      if (address_of(info.si_addr).value == context.pc) return memory_exception(info, status::executing);
      return memory_exception(info, writes(instruction) ? status::writing : status::reading);
  }
}

}  // namespace dlgraft::arch
