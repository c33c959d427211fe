// The time of day, the time zone, and time spent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "os/file_system.h"

namespace dlgraft::os {

Timestamp wall_clock();
// On the scale of a FileInfo's times.
inline int64_t realtime_ns() {
  const Timestamp now = wall_clock();
  return now.seconds * 1'000'000'000 + now.nanoseconds;
}
// Unlike monotonic_ns(), it runs on while the machine sleeps.
uint64_t uptime_ns();

struct ZoneState {
  int32_t seconds_east = 0;
  bool daylight = false;
  std::string abbreviation;
};
// By TZ as it is now, or else the machine's zone.
ZoneState local_zone_at(int64_t unix_seconds);

struct TimeSpent {
  uint64_t started_uptime_ns = 0;
  uint64_t user_ns = 0;
  uint64_t kernel_ns = 0;
};
TimeSpent time_spent_by_process();
// Nothing if it has ended.
std::optional<TimeSpent> time_spent_by_thread(uint32_t kernel_thread_id);

}  // namespace dlgraft::os
