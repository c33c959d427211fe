#include "win32/kernel32/deadlines.h"
#include <algorithm>
#include <cstring>
#include "os/clock.h"
#include "os/process.h"
#include "win32/kernel32/file_time.h"

namespace dlgraft::win32 {

os::Deadline deadline_after(DWORD milliseconds) {
  if (milliseconds == INFINITE) return os::Deadline::never;
  return static_cast<os::Deadline>(os::monotonic_ns() + uint64_t{milliseconds} * 1'000'000);
}

os::Deadline deadline_at(const void* ticks) {
  if (ticks == nullptr) return os::Deadline::never;
  int64_t time = 0;
  std::memcpy(&time, ticks, sizeof time);
  const int64_t left = time <= 0 ? -std::max(time, -INT64_MAX) : time - file_time_of(os::wall_clock()).ticks();
  const auto left_ns = static_cast<uint64_t>(std::clamp<int64_t>(left, 0, INT64_MAX / 100)) * 100;
  return static_cast<os::Deadline>(os::monotonic_ns() + left_ns);
}

bool has_passed(os::Deadline deadline) {
  return deadline != os::Deadline::never && static_cast<os::Deadline>(os::monotonic_ns()) >= deadline;
}

}  // namespace dlgraft::win32
