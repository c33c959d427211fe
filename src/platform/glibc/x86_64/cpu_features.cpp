#include "platform/platform.h"

// The header is written for C.
#ifndef _Bool
#define _Bool bool
#endif
#include <sys/platform/x86.h>

namespace dlgraft::platform {

bool has_feature(X86Feature feature) {
  // In the order of X86Feature.
  static constexpr uint16_t indexes[] = {
      x86_cpu_AVX,      x86_cpu_AVX2,          x86_cpu_AVX512BW, x86_cpu_AVX512CD,   x86_cpu_AVX512DQ, x86_cpu_AVX512F,
      x86_cpu_AVX512VL, x86_cpu_BMI1,          x86_cpu_BMI2,     x86_cpu_CMPXCHG16B, x86_cpu_ERMS,     x86_cpu_F16C,
      x86_cpu_FMA,      x86_cpu_LAHF64_SAHF64, x86_cpu_LZCNT,    x86_cpu_MOVBE,      x86_cpu_OSXSAVE,  x86_cpu_POPCNT,
      x86_cpu_RDRAND,   x86_cpu_RDTSCP,        x86_cpu_SSE3,     x86_cpu_SSE4_1,     x86_cpu_SSE4_2,   x86_cpu_SSSE3};
  static_assert(std::size(indexes) == static_cast<size_t>(X86Feature::ssse3) + 1);
  return x86_cpu_active(indexes[static_cast<size_t>(feature)]);
}

}  // namespace dlgraft::platform
