#include "win32/arch/windows_processor.h"

#include <sys/auxv.h>

namespace dlgraft::arch {

WindowsProcessor windows_processor() { return {.architecture = 12, .highest_address = (uint64_t{1} << 48) - 1}; }

bool has_windows_processor_feature(uint32_t feature) {
  const auto has = [](unsigned long wanted) { return (getauxval(AT_HWCAP) & wanted) == wanted; };
  switch (feature) {
    case 2:   // PF_COMPARE_EXCHANGE_DOUBLE
    case 12:  // PF_NX_ENABLED
    case 18:  // PF_ARM_VFP_32_REGISTERS_AVAILABLE
    case 19:  // PF_ARM_NEON_INSTRUCTIONS_AVAILABLE
    case 24:  // PF_ARM_DIVIDE_INSTRUCTION_AVAILABLE
    case 25:  // PF_ARM_64BIT_LOADSTORE_ATOMIC
    case 27:  // PF_ARM_FMAC_INSTRUCTIONS_AVAILABLE
    case 29:  // PF_ARM_V8_INSTRUCTIONS_AVAILABLE
      return true;
    case 30:
      return has(HWCAP_AES | HWCAP_PMULL | HWCAP_SHA1 | HWCAP_SHA2);
    case 31:
      return has(HWCAP_CRC32);
    case 34:
      return has(HWCAP_ATOMICS);
    case 43:
      return has(HWCAP_ASIMDDP);
    case 44:
      return has(HWCAP_JSCVT);
    case 45:
      return has(HWCAP_LRCPC);
    case 46:
      return has(HWCAP_SVE);
    default:
      return false;
  }
}

}  // namespace dlgraft::arch
