#include "bridge/glibc_on_musl/cpu.h"

#include <ucontext.h>

#include <algorithm>
#include <cfenv>

#include "bridge/common.h"

extern "C" [[gnu::visibility("hidden")]] void dlgraft_bridge_after_context();

namespace dlgraft::bridge::from_glibc {
namespace {

constexpr unsigned trap_shift = 8;

int enabled_traps() {
  std::fenv_t state;
  std::fegetenv(&state);
  return static_cast<int>(state.__fpcr >> trap_shift & FE_ALL_EXCEPT);
}

// Most CPUs cannot trap, and keep these bits clear.
int set_traps(int wanted) {
  const int before = enabled_traps();
  std::fenv_t state;
  std::fegetenv(&state);
  state.__fpcr ^= static_cast<unsigned>(before ^ wanted) << trap_shift;
  std::fesetenv(&state);
  return enabled_traps() == wanted ? before : -1;
}

}  // namespace

Address stack_pointer_in(const jmp_buf target) { return Address(reinterpret_cast<const uint64_t*>(target)[13]); }
size_t login_record_size() { return 400; }
int exponent_of_zero() { return -INT32_MAX; }
int exponent_of_nan() { return INT32_MAX; }

BRIDGED_FOR_THIS_CPU(int, feenableexcept, (int exceptions)) {
  return set_traps(enabled_traps() | (exceptions & FE_ALL_EXCEPT));
}
BRIDGED_FOR_THIS_CPU(int, fedisableexcept, (int exceptions)) { return set_traps(enabled_traps() & ~exceptions); }
BRIDGED_FOR_THIS_CPU(int, fegetexcept, ()) { return enabled_traps(); }

BRIDGED_FOR_THIS_CPU(void, makecontext, (ucontext_t * context, void (*function)(), int count, ...)) {
  constexpr int in_registers = 8;
  const Address top = address_of(context->uc_stack.ss_sp) + context->uc_stack.ss_size;
  const auto on_stack = static_cast<uint64_t>(std::max(count - in_registers, 0));
  mcontext_t& machine = context->uc_mcontext;
  machine.sp = align_down(top.value - on_stack * sizeof(uint64_t), 16);
  machine.pc = address_of(function).value;
  machine.regs[19] = address_of(context->uc_link).value;
  machine.regs[29] = 0;
  machine.regs[30] = address_of(&dlgraft_bridge_after_context).value;
  BRIDGE_ARGUMENTS(count);
  for (int index = 0; index < count; ++index) {
    const uint64_t argument = va_arg(arguments, uint64_t);
    if (index < in_registers) {
      machine.regs[index] = argument;
    } else {
      pointer_to<uint64_t>(Address(machine.sp))[index - in_registers] = argument;
    }
  }
}

}  // namespace dlgraft::bridge::from_glibc
