#include "win32/arch/float_environment.h"

namespace dlgraft::arch {
namespace {

// The flags are in FPSR, and the rest in FPCR.
constexpr FloatEnvironment::ExceptionBits flag_bits{4, 3, 2, 1, 0};
constexpr uint64_t trap_shift = 8, rounding_shift = 22, flush_bit = 1 << 24;
constexpr uint64_t our_control_bits = 0x1f << trap_shift | 3 << rounding_shift | flush_bit;

// FPCR has up before down.
uint64_t swap_up_and_down(uint64_t rounding) { return (rounding & 1) << 1 | (rounding >> 1 & 1); }

uint64_t control_register() {
  uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  return control;
}

}  // namespace

FloatEnvironment float_environment() {
  const uint64_t control = control_register();
  uint64_t status = 0;
  asm volatile("mrs %0, fpsr" : "=r"(status));
  return {.raised = FloatEnvironment::from_register(status, flag_bits),
          .trapped = FloatEnvironment::from_register(control >> trap_shift, flag_bits),
          .rounding = static_cast<FloatEnvironment::Rounding>(swap_up_and_down(control >> rounding_shift)),
          .flushes_denormals = (control & flush_bit) != 0};
}

void set_float_environment(const FloatEnvironment& environment) {
  const uint64_t status = FloatEnvironment::to_register(environment.raised, flag_bits);
  const uint64_t control = (control_register() & ~our_control_bits) |
                           FloatEnvironment::to_register(environment.trapped, flag_bits) << trap_shift |
                           swap_up_and_down(static_cast<uint64_t>(environment.rounding)) << rounding_shift |
                           (environment.flushes_denormals ? flush_bit : 0);
  asm volatile("msr fpsr, %0\nmsr fpcr, %1" : : "r"(status), "r"(control));
}

}  // namespace dlgraft::arch
