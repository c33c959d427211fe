// The processor, in the terms in which Windows describes it.
#pragma once

#include <cstdint>

namespace dlgraft::arch {

// The fields of SYSTEM_INFO.
struct WindowsProcessor {
  uint16_t architecture = 0;
  uint32_t type = 0;
  uint16_t level = 0;
  uint16_t revision = 0;
  uint64_t highest_address = 0;
};
WindowsProcessor windows_processor();

// By the PF_ numbers of IsProcessorFeaturePresent. Fast failure is never claimed, so that a C runtime that gives up
// takes its path through kernel32, and does not run an instruction that only Windows understands.
bool has_windows_processor_feature(uint32_t feature);

}  // namespace dlgraft::arch
