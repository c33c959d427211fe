#include "win32/arch/float_environment.h"

namespace dlgraft::arch {
namespace {

// MXCSR. A set mask bit keeps its exception from trapping.
constexpr FloatEnvironment::ExceptionBits flag_bits{5, 4, 3, 2, 0};
constexpr uint32_t mask_shift = 7, denormals_masked = 0x100, rounding_shift = 13, flush_bits = 0x8040;

}  // namespace

FloatEnvironment float_environment() {
  const uint32_t state = __builtin_ia32_stmxcsr();
  return {.raised = FloatEnvironment::from_register(state, flag_bits),
          .trapped = FloatEnvironment::from_register(~state >> mask_shift, flag_bits),
          .rounding = static_cast<FloatEnvironment::Rounding>(state >> rounding_shift & 3),
          .flushes_denormals = (state & flush_bits) != 0};
}

void set_float_environment(const FloatEnvironment& environment) {
  const auto rounding = static_cast<uint32_t>(environment.rounding);
  __builtin_ia32_ldmxcsr(FloatEnvironment::to_register(environment.raised, flag_bits) |
                         FloatEnvironment::to_register(~environment.trapped, flag_bits) << mask_shift |
                         denormals_masked | rounding << rounding_shift |
                         (environment.flushes_denormals ? flush_bits : 0));
  // glibc reads the rounding from the x87's control word.
  uint16_t control = 0;
  asm volatile("fnstcw %0" : "=m"(control));
  control = static_cast<uint16_t>((control & ~0xc00u) | rounding << 10);
  asm volatile("fldcw %0" : : "m"(control));
}

}  // namespace dlgraft::arch
