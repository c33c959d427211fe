#include "win32/kernel32/time_zone_keys.h"

#include <algorithm>

#include "base/text.h"

namespace dlgraft::win32 {
namespace {

struct KeyedZone {
  int16_t minutes_east;
  uint8_t daylight_month;  // zero if it has one time all year
  char place[19];
};

// One for each set of rules that is in force. Ireland counts its summer as standard time, and so has a row of its own.
constexpr KeyedZone keyed_zones[] = {{-720, 0, "Dateline"},
                                     {-660, 0, "UTC-11"},
                                     {-600, 0, "Hawaiian"},
                                     {-570, 0, "Marquesas"},
                                     {-540, 0, "UTC-09"},
                                     {-480, 0, "UTC-08"},
                                     {-420, 0, "US Mountain"},
                                     {-360, 0, "Central America"},
                                     {-300, 0, "SA Pacific"},
                                     {-240, 0, "SA Western"},
                                     {-180, 0, "SA Eastern"},
                                     {-120, 0, "UTC-02"},
                                     {-60, 0, "Cape Verde"},
                                     {0, 0, "UTC"},
                                     {60, 0, "W. Central Africa"},
                                     {120, 0, "South Africa"},
                                     {180, 0, "Arab"},
                                     {210, 0, "Iran"},
                                     {240, 0, "Arabian"},
                                     {270, 0, "Afghanistan"},
                                     {300, 0, "West Asia"},
                                     {330, 0, "India"},
                                     {345, 0, "Nepal"},
                                     {360, 0, "Bangladesh"},
                                     {390, 0, "Myanmar"},
                                     {420, 0, "SE Asia"},
                                     {480, 0, "China"},
                                     {525, 0, "Aus Central W."},
                                     {540, 0, "Tokyo"},
                                     {570, 0, "AUS Central"},
                                     {600, 0, "E. Australia"},
                                     {660, 0, "Central Pacific"},
                                     {720, 0, "UTC+12"},
                                     {780, 0, "UTC+13"},
                                     {840, 0, "Line Islands"},
                                     {-600, 3, "Aleutian"},
                                     {-540, 3, "Alaskan"},
                                     {-480, 3, "Pacific"},
                                     {-420, 3, "Mountain"},
                                     {-360, 3, "Central"},
                                     {-360, 9, "Easter Island"},
                                     {-300, 3, "Eastern"},
                                     {-240, 3, "Atlantic"},
                                     {-240, 9, "Pacific SA"},
                                     {-210, 3, "Newfoundland"},
                                     {-180, 3, "Saint Pierre"},
                                     {-120, 3, "Greenland"},
                                     {-60, 3, "Azores"},
                                     {0, 3, "GMT"},
                                     {60, 3, "W. Europe"},
                                     {60, 10, "GMT"},
                                     {120, 3, "FLE"},
                                     {120, 4, "Egypt"},
                                     {570, 10, "Cen. Australia"},
                                     {600, 10, "AUS Eastern"},
                                     {630, 10, "Lord Howe"},
                                     {660, 10, "Norfolk"},
                                     {720, 9, "New Zealand"},
                                     {765, 9, "Chatham Islands"}};

}  // namespace

std::string time_zone_key(LONG minutes_west, const SYSTEMTIME& daylight_start) {
  constexpr WORD friday = 5;
  const auto zone = std::ranges::find_if(keyed_zones, [&](const KeyedZone& known) {
    return known.minutes_east == -minutes_west && known.daylight_month == daylight_start.month;
  });
  if (zone == std::end(keyed_zones)) return "";
  std::string_view place = zone->place;
  if (place == "FLE" && daylight_start.day_of_week == friday) place = "Israel";
  return concat(place, place.starts_with("UTC") ? "" : " Standard Time");
}

}  // namespace dlgraft::win32
