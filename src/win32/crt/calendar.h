// Between seconds since 1970 and the calendar, in the host's time zone.
#pragma once

#include <array>
#include <optional>

#include "win32/crt/thread_state.h"

namespace dlgraft::win32::crt {

// Nothing outside the years that Windows allows: 1970 to 3000.
std::optional<CalendarTime> local_time_of(int64_t seconds);

// What _tzset finds, for the current year.
struct Zone {
  int32_t seconds_west = 0;  // of standard time
  int32_t has_daylight = 0;
  int32_t daylight_bias = 0;
  std::array<std::array<char, 64>, 2> names{};  // of standard and daylight time
};
Zone current_zone();

}  // namespace dlgraft::win32::crt
