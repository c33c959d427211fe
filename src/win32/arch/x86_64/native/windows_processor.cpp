#include "win32/arch/windows_processor.h"

#include <cpuid.h>

#include "platform/platform.h"

namespace dlgraft::arch {

WindowsProcessor windows_processor() {
  // Asked once, since under a hypervisor the instruction traps.
  static const uint32_t signature = [] {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __get_cpuid(1, &eax, &ebx, &ecx, &edx);
    return eax;
  }();
  const uint32_t family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
  const uint32_t model = (signature >> 12 & 0xf0) | (signature >> 4 & 0xf);
  return {.architecture = 9,
          .type = 8664,
          .level = static_cast<uint16_t>(family),
          .revision = static_cast<uint16_t>(model << 8 | (signature & 0xf)),
          .highest_address = (uint64_t{1} << 47) - 1};
}

bool has_windows_processor_feature(uint32_t feature) {
  switch (feature) {
    case 2:   // PF_COMPARE_EXCHANGE_DOUBLE
    case 3:   // PF_MMX_INSTRUCTIONS_AVAILABLE
    case 6:   // PF_XMMI_INSTRUCTIONS_AVAILABLE
    case 8:   // PF_RDTSC_INSTRUCTION_AVAILABLE
    case 9:   // PF_PAE_ENABLED
    case 10:  // PF_XMMI64_INSTRUCTIONS_AVAILABLE
    case 12:  // PF_NX_ENABLED
      return true;
    case 13:
      return platform::has_feature(platform::X86Feature::sse3);
    case 14:
      return platform::has_feature(platform::X86Feature::cmpxchg16b);
    case 17:
      return platform::has_feature(platform::X86Feature::osxsave);
    case 28:
      return platform::has_feature(platform::X86Feature::rdrand);
    case 32:
      return platform::has_feature(platform::X86Feature::rdtscp);
    case 36:
      return platform::has_feature(platform::X86Feature::ssse3);
    case 37:
      return platform::has_feature(platform::X86Feature::sse4_1);
    case 38:
      return platform::has_feature(platform::X86Feature::sse4_2);
    case 39:
      return platform::has_feature(platform::X86Feature::avx);
    case 40:
      return platform::has_feature(platform::X86Feature::avx2);
    case 41:
      return platform::has_feature(platform::X86Feature::avx512f);
    case 42:
      return platform::has_feature(platform::X86Feature::erms);
    case 60:
      return platform::has_feature(platform::X86Feature::bmi2);
    default:
      return false;
  }
}

}  // namespace dlgraft::arch
