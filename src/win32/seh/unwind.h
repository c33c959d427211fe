// The second phase of an exception: leaving frames, up to the one that has taken it.
#pragma once

#include "win32/seh/marker.h"

namespace dlgraft::win32::seh {

struct UnwindTarget {
  uint64_t frame = 0;  // an establisher frame, or a marker's
  uint64_t pc = 0;
  uint64_t result = 0;
};

// Calls the handler of each frame up to the target, and gives the target's context. The stack stays as it is.
void unwind_frames(ExceptionRecord& record, const UnwindTarget& target, Context& reached);
// The same, and goes on at the target: RtlUnwindEx.
[[noreturn]] void unwind_to(ExceptionRecord& record, const UnwindTarget& target);

}  // namespace dlgraft::win32::seh
