// The host's time zone, as Windows states one: two offsets, and a yearly rule for each change between them.
#include "os/clock.h"
#include "win32/kernel32/file_time.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/time_zone_keys.h"

namespace dlgraft::win32 {
namespace {

constexpr int64_t ticks_per_minute = 60 * ticks_per_second;
constexpr DWORD TIME_ZONE_ID_UNKNOWN = 0, TIME_ZONE_ID_STANDARD = 1, TIME_ZONE_ID_DAYLIGHT = 2;
constexpr WORD last_week = 5;

struct Season {
  WCHAR name[32];
  // In the local time of the season before. Without a year, `day` is the week of the month.
  SYSTEMTIME start;
  LONG extra_minutes_west;
};

struct TimeZone {
  LONG minutes_west;
  Season standard;
  Season daylight;

  bool has_seasons() const { return standard.start.month != 0 && daylight.start.month != 0; }
  int64_t ticks_west(const Season& season) const {
    return (int64_t{minutes_west} + season.extra_minutes_west) * ticks_per_minute;
  }
};

struct DynamicTimeZone {
  TimeZone zone;
  WCHAR key[128];
  BOOLEAN ignore_seasons;
};
static_assert(sizeof(TimeZone) == 172 && sizeof(DynamicTimeZone) == 432);

os::ZoneState host_zone_at(int64_t ticks) { return os::local_zone_at(timestamp_of(FILETIME::of(ticks)).seconds); }

// The first second of the season that `after` is in.
int64_t change_between(int64_t before, int64_t after) {
  const bool daylight = host_zone_at(after).daylight;
  while (after - before > ticks_per_second) {
    const int64_t middle = before + (after - before) / ticks_per_second / 2 * ticks_per_second;
    (host_zone_at(middle).daylight == daylight ? after : before) = middle;
  }
  return after;
}

SYSTEMTIME as_yearly_rule(SYSTEMTIME date) {
  date.day = date.day + 7 > days_in_month(date.year, date.month) ? last_week : static_cast<WORD>((date.day + 6) / 7);
  date.year = 0;
  return date;
}

TimeZone host_zone_in(int64_t new_year) {
  TimeZone zone{};
  os::ZoneState previous = host_zone_at(new_year);
  os::ZoneState states[2] = {previous, previous};
  constexpr int64_t step = 73 * 24 * 60 * ticks_per_minute / 5;  // a 25th of a year
  for (int64_t time = new_year + step; time <= new_year + 25 * step; time += step) {
    const os::ZoneState state = host_zone_at(time);
    if (state.daylight != previous.daylight) {
      const int64_t local = change_between(time - step, time) + previous.seconds_east * ticks_per_second;
      (state.daylight ? zone.daylight : zone.standard).start = as_yearly_rule(calendar_time_of(local));
    }
    states[state.daylight] = previous = state;
  }
  if (!zone.has_seasons()) {
    zone = {};
    states[0] = states[1] = previous;
  }
  zone.minutes_west = -states[0].seconds_east / 60;
  zone.daylight.extra_minutes_west = (states[0].seconds_east - states[1].seconds_east) / 60;
  copy_or_measure(states[0].abbreviation, zone.standard.name, 32);
  copy_or_measure(states[1].abbreviation, zone.daylight.name, 32);
  return zone;
}

std::optional<int64_t> start_in(WORD year, const Season& season) {
  SYSTEMTIME date = season.start;
  if (date.year != 0) return ticks_of(date);
  date.year = year;
  const WORD week = std::exchange(date.day, 1);
  const auto first = ticks_of(date);
  if (!first || week < 1 || week > last_week) return std::nullopt;
  int day = 1 + (date.day_of_week + 7 - calendar_time_of(*first).day_of_week) % 7 + (week - 1) * 7;
  if (day > days_in_month(year, date.month)) day -= 7;
  date.day = static_cast<WORD>(day);
  return ticks_of(date);
}

// Nothing if the zone's rules make no sense.
std::optional<int64_t> ticks_west_at(const TimeZone* zone, int64_t ticks, bool is_local) {
  if (zone == nullptr) {
    const int64_t guess = is_local ? ticks - host_zone_at(ticks).seconds_east * ticks_per_second : ticks;
    return -host_zone_at(guess).seconds_east * ticks_per_second;
  }
  if (!zone->has_seasons()) return zone->minutes_west * ticks_per_minute;
  const WORD year = calendar_time_of(ticks).year;
  const auto starts = start_in(year, zone->daylight);
  const auto ends = start_in(year, zone->standard);
  if (!starts || !ends) return std::nullopt;
  const bool has_started = ticks >= *starts + (is_local ? 0 : zone->ticks_west(zone->standard));
  const bool has_ended = ticks >= *ends + (is_local ? 0 : zone->ticks_west(zone->daylight));
  const bool is_daylight = *starts < *ends ? has_started && !has_ended : has_started || !has_ended;
  return zone->ticks_west(is_daylight ? zone->daylight : zone->standard);
}

// A dynamic zone starts with a plain one, so this serves the Ex forms too.
template <bool FromLocal>
BOOL convert(const TimeZone* zone, const SYSTEMTIME* from, SYSTEMTIME* to) {
  const auto ticks = ticks_of(*from);
  const auto west = ticks ? ticks_west_at(zone, *ticks, FromLocal) : std::nullopt;
  int64_t converted = 0;
  if (!west || __builtin_add_overflow(*ticks, FromLocal ? *west : -*west, &converted) || converted < 0) {
    return failure(ERROR_INVALID_PARAMETER);
  }
  *to = calendar_time_of(converted);
  return TRUE;
}

}  // namespace

WIN32_EXPORT(kernel32, BOOL, GetTimeZoneInformationForYear, (WORD year, const DynamicTimeZone* other, TimeZone* zone)) {
  const auto new_year = ticks_of({year, 1, 0, 1, 12, 0, 0, 0});
  if (!new_year) return failure(ERROR_INVALID_PARAMETER);
  *zone = other != nullptr ? other->zone : host_zone_in(*new_year);
  return TRUE;
}

WIN32_EXPORT(kernel32, DWORD, GetTimeZoneInformation, (TimeZone * zone)) {
  api_GetTimeZoneInformationForYear(local_time_now().year, nullptr, zone);
  if (!zone->has_seasons()) return TIME_ZONE_ID_UNKNOWN;
  return os::local_zone_at(os::wall_clock().seconds).daylight ? TIME_ZONE_ID_DAYLIGHT : TIME_ZONE_ID_STANDARD;
}

WIN32_EXPORT(kernel32, DWORD, GetDynamicTimeZoneInformation, (DynamicTimeZone * dynamic)) {
  *dynamic = {};
  const DWORD season = api_GetTimeZoneInformation(&dynamic->zone);
  copy_or_measure(time_zone_key(dynamic->zone.minutes_west, dynamic->zone.daylight.start), dynamic->key, 128);
  return season;
}

WIN32_EXPORT_AS(kernel32, SystemTimeToTzSpecificLocalTime, convert<false>);
WIN32_EXPORT_AS(kernel32, SystemTimeToTzSpecificLocalTimeEx, convert<false>);
WIN32_EXPORT_AS(kernel32, TzSpecificLocalTimeToSystemTime, convert<true>);
WIN32_EXPORT_AS(kernel32, TzSpecificLocalTimeToSystemTimeEx, convert<true>);

}  // namespace dlgraft::win32
