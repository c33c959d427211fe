#include "bridge/glibc_on_musl/cpu.h"

#include <ucontext.h>

#include <algorithm>
#include <cfenv>

#include "bridge/common.h"

extern "C" [[gnu::visibility("hidden")]] void dlgraft_bridge_after_context();

namespace dlgraft::bridge::from_glibc {
namespace {

// A set bit masks an exception, in the x87's control word and further up in MXCSR.
int change_traps(int added, int removed) {
  constexpr unsigned mxcsr_shift = 7;
  constexpr int standard = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INEXACT;
  std::fenv_t state;
  std::fegetenv(&state);
  const int before = ~state.__control_word & standard;
  const auto enabled = static_cast<unsigned>(added & standard);
  const auto disabled = static_cast<unsigned>(removed & standard);
  state.__control_word = static_cast<uint16_t>((state.__control_word & ~enabled) | disabled);
  state.__mxcsr = (state.__mxcsr & ~(enabled << mxcsr_shift)) | disabled << mxcsr_shift;
  std::fesetenv(&state);
  return before;
}

}  // namespace

Address stack_pointer_in(const jmp_buf target) { return Address(reinterpret_cast<const uint64_t*>(target)[6]); }
size_t login_record_size() { return 384; }
int exponent_of_zero() { return INT32_MIN; }
int exponent_of_nan() { return INT32_MIN; }

BRIDGED_FOR_THIS_CPU(int, feenableexcept, (int exceptions)) { return change_traps(exceptions, 0); }
BRIDGED_FOR_THIS_CPU(int, fedisableexcept, (int exceptions)) { return change_traps(0, exceptions); }
BRIDGED_FOR_THIS_CPU(int, fegetexcept, ()) { return change_traps(0, 0); }

BRIDGED_FOR_THIS_CPU(void, makecontext, (ucontext_t * context, void (*function)(), int count, ...)) {
  constexpr int argument_registers[] = {REG_RDI, REG_RSI, REG_RDX, REG_RCX, REG_R8, REG_R9};
  constexpr int in_registers = std::size(argument_registers);
  const Address top = address_of(context->uc_stack.ss_sp) + context->uc_stack.ss_size;
  const auto on_stack = static_cast<uint64_t>(std::max(count - in_registers, 0));
  greg_t* const stack = pointer_to<greg_t>(align_down(Address(top.value - on_stack * sizeof(greg_t)), 16)) - 1;
  greg_t* const registers = context->uc_mcontext.gregs;
  stack[0] = reinterpret_cast<greg_t>(&dlgraft_bridge_after_context);
  registers[REG_RSP] = reinterpret_cast<greg_t>(stack);
  registers[REG_RIP] = reinterpret_cast<greg_t>(function);
  registers[REG_RBX] = reinterpret_cast<greg_t>(context->uc_link);
  BRIDGE_ARGUMENTS(count);
  for (int index = 0; index < count; ++index) {
    (index < in_registers ? registers[argument_registers[index]] : stack[1 + index - in_registers]) =
        va_arg(arguments, greg_t);
  }
}

}  // namespace dlgraft::bridge::from_glibc
