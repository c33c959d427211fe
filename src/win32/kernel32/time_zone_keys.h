// Windows' names for time zones. ICU and others take the key, and know the zone's rules themselves.
#pragma once

#include <string>

#include "win32/kernel32/file_time.h"

namespace dlgraft::win32 {

// Of a zone that has this standard time, and changes to daylight time by that yearly rule. Empty if Windows has none.
std::string time_zone_key(LONG minutes_west, const SYSTEMTIME& daylight_start);

}  // namespace dlgraft::win32
