// Windows' timeouts, as points on the monotonic clock.
#pragma once

#include "win32/os/futex.h"
#include "win32/types.h"

namespace dlgraft::win32 {

// How long a thread of the runtime's own waits for something to do before it ends.
inline constexpr DWORD idle_thread_ms = 2000;

os::Deadline deadline_after(DWORD milliseconds);
// From a count of 100 ns, perhaps misaligned: a time of day, or if negative a time from now. Null is never.
os::Deadline deadline_at(const void* ticks);
bool has_passed(os::Deadline deadline);

}  // namespace dlgraft::win32
