#include "win32/crt/calendar.h"

#include <ctime>
#include <limits>

#include "os/clock.h"
#include "os/thread.h"
#include "win32/crt/exports.h"
#include "win32/crt/text.h"

namespace dlgraft::win32::crt {
namespace {

constexpr int64_t hour = 3600, half_a_year = 182 * 24 * hour;
constexpr int64_t end_of_year_3000 = 32'535'215'999;

template <typename Time>
bool is_in_range(int64_t seconds) {
  return seconds >= 0 && seconds <= std::min<int64_t>(end_of_year_3000, std::numeric_limits<Time>::max());
}

CalendarTime calendar_of(int64_t seconds, bool is_daylight) {
  const time_t at = seconds;
  tm host{};
  gmtime_r(&at, &host);
  return {host.tm_sec,  host.tm_min,  host.tm_hour, host.tm_mday, host.tm_mon,
          host.tm_year, host.tm_wday, host.tm_yday, is_daylight};
}

// Fields out of their ranges carry over.
int64_t seconds_of(const CalendarTime& time) {
  tm host{};
  host.tm_sec = time.second;
  host.tm_min = time.minute;
  host.tm_hour = time.hour;
  host.tm_mday = time.day;
  host.tm_mon = time.month;
  host.tm_year = time.year;
  return timegm(&host);
}

std::optional<CalendarTime> universal_time_of(int64_t seconds) {
  if (seconds < -12 * hour || seconds > end_of_year_3000) return std::nullopt;
  return calendar_of(seconds, false);
}

template <typename Time, auto convert>
Errno break_down_checked(CalendarTime* result, const Time* seconds) {
  if (result == nullptr) return invalid_parameter();
  *result = {-1, -1, -1, -1, -1, -1, -1, -1, -1};
  if (seconds == nullptr) return invalid_parameter();
  const std::optional<CalendarTime> time = convert(*seconds);
  return time ? store_checked(result, *time) : set_errno(Errno::invalid);
}

template <typename Time, auto convert>
CalendarTime* break_down(const Time* seconds) {
  CalendarTime* result = &this_thread().calendar_time;
  return break_down_checked<Time, convert>(result, seconds) == Errno::none ? result : nullptr;
}

int64_t from_local(int64_t local, int32_t is_daylight) {
  const int64_t guess = local - os::local_zone_at(local).seconds_east;
  const int64_t seconds = local - os::local_zone_at(guess).seconds_east;
  if (is_daylight < 0 || os::local_zone_at(seconds).daylight == (is_daylight > 0)) return seconds;
  // The caller insists on the other kind of time: take the offset from the nearest day that has it.
  for (const int64_t distance : {-2 * hour, 2 * hour, half_a_year / 2, -half_a_year / 2, half_a_year}) {
    const os::ZoneState zone = os::local_zone_at(seconds + distance);
    if (zone.daylight == (is_daylight > 0)) return local - zone.seconds_east;
  }
  return seconds;
}

template <typename Time, bool local>
Time make_time(CalendarTime* time) {
  if (time == nullptr) return rejected(-1);
  const int64_t seconds = local ? from_local(seconds_of(*time), time->is_daylight) : seconds_of(*time);
  const auto normal = local ? local_time_of(seconds) : universal_time_of(seconds);
  if (!normal || !is_in_range<Time>(seconds)) return failed(Errno::invalid, -1);
  *time = *normal;
  return static_cast<Time>(seconds);
}

template <typename Time>
Time now(Time* result) {
  const int64_t seconds = os::wall_clock().seconds;
  const auto time = static_cast<Time>(is_in_range<Time>(seconds) ? seconds : -1);
  if (result != nullptr) *result = time;
  return time;
}

template <typename Time>
double difference(Time end, Time start) {
  return end < 0 || start < 0 ? failed(Errno::invalid, 0.0) : static_cast<double>(end - start);
}

template <typename Time>
struct Timespec {
  Time seconds;
  int32_t nanoseconds;
};

template <typename Time>
int now_precisely(Timespec<Time>* result, int base) {
  constexpr int universal = 1;
  if (result == nullptr) return rejected(0);
  const os::Timestamp time = os::wall_clock();
  if (base != universal || !is_in_range<Time>(time.seconds)) return 0;
  *result = {static_cast<Time>(time.seconds), static_cast<int32_t>(time.nanoseconds)};
  return base;
}

template <typename Time>
struct TimeBuffer {
  Time seconds;
  uint16_t milliseconds;
  int16_t minutes_west;
  int16_t is_daylight;
};

template <typename Time>
Errno now_with_zone(TimeBuffer<Time>* result) {
  const os::Timestamp time = os::wall_clock();
  return store_checked(
      result, {static_cast<Time>(time.seconds), static_cast<uint16_t>(time.nanoseconds / 1'000'000),
               static_cast<int16_t>(current_zone().seconds_west / 60), os::local_zone_at(time.seconds).daylight});
}

// _timezone, _daylight, _dstbias and _tzname.
struct ZoneVariables {
  Zone zone;
  std::array<char*, 2> names{};
};

ZoneVariables& refreshed_variables() {
  static constinit os::Mutex mutex;
  static constinit ZoneVariables variables;
  const Zone zone = current_zone();
  const os::Locked locked(mutex);
  variables = {zone, {variables.zone.names[0].data(), variables.zone.names[1].data()}};
  return variables;
}

template <int32_t Zone::*field>
int32_t* zone_variable() {
  return &(refreshed_variables().zone.*field);
}

template <int32_t Zone::*field>
Errno get_zone_value(int32_t* result) {
  return store_checked(result, current_zone().*field);
}

}  // namespace

std::optional<CalendarTime> local_time_of(int64_t seconds) {
  if (!is_in_range<int64_t>(seconds)) return std::nullopt;
  const os::ZoneState zone = os::local_zone_at(seconds);
  return calendar_of(seconds + zone.seconds_east, zone.daylight);
}

Zone current_zone() {
  const int64_t january = seconds_of({0, 0, 0, 1, 0, calendar_of(os::wall_clock().seconds, false).year, 0, 0, 0});
  os::ZoneState standard = os::local_zone_at(january), daylight = os::local_zone_at(january + half_a_year);
  if (standard.daylight) std::swap(standard, daylight);
  Zone zone{-standard.seconds_east, daylight.daylight, standard.seconds_east - daylight.seconds_east};
  standard.abbreviation.copy(zone.names[0].data(), zone.names[0].size() - 1);
  daylight.abbreviation.copy(zone.names[1].data(), zone.names[1].size() - 1);
  return zone;
}

#define TIME_FORMS(provider, bits, Time)                                                     \
  WIN32_EXPORT_AS(provider, _time##bits, now<Time>);                                         \
  WIN32_EXPORT_AS(provider, _difftime##bits, difference<Time>);                              \
  WIN32_EXPORT_AS(provider, _gmtime##bits, break_down<Time, universal_time_of>);             \
  WIN32_EXPORT_AS(provider, _gmtime##bits##_s, break_down_checked<Time, universal_time_of>); \
  WIN32_EXPORT_AS(provider, _localtime##bits, break_down<Time, local_time_of>);              \
  WIN32_EXPORT_AS(provider, _localtime##bits##_s, break_down_checked<Time, local_time_of>);  \
  WIN32_EXPORT_AS(provider, _mktime##bits, make_time<Time, true>);                           \
  WIN32_EXPORT_AS(provider, _mkgmtime##bits, make_time<Time, false>);                        \
  WIN32_EXPORT_AS(provider, _timespec##bits##_get, now_precisely<Time>);                     \
  WIN32_EXPORT_AS(provider, _ftime##bits, now_with_zone<Time>);                              \
  WIN32_EXPORT_AS(provider, _ftime##bits##_s, now_with_zone<Time>)

TIME_FORMS(crt, 32, int32_t);
TIME_FORMS(crt, 64, int64_t);
WIN32_EXPORT_AS(msvcrt, time, now<int64_t>);
WIN32_EXPORT_AS(msvcrt, difftime, difference<int64_t>);
WIN32_EXPORT_AS(msvcrt, gmtime, break_down<int64_t, universal_time_of>);
WIN32_EXPORT_AS(msvcrt, localtime, break_down<int64_t, local_time_of>);
WIN32_EXPORT_AS(msvcrt, mktime, make_time<int64_t, true>);
WIN32_EXPORT_AS(msvcrt, _mkgmtime, make_time<int64_t, false>);
WIN32_EXPORT_AS(msvcrt, _ftime, now_with_zone<int64_t>);

// Milliseconds on the wall since the process started: unlike the standard's, it is not processor time.
WIN32_EXPORT(crt, int32_t, clock, ()) {
  static const uint64_t started = std::min(os::time_spent_by_process().started_uptime_ns, os::uptime_ns());
  const uint64_t elapsed = (os::uptime_ns() - started) / 1'000'000;
  return elapsed <= INT32_MAX ? static_cast<int32_t>(elapsed) : -1;
}

WIN32_EXPORT(crt, void, _tzset, ()) { refreshed_variables(); }
WIN32_EXPORT(crt, char**, __tzname, ()) { return refreshed_variables().names.data(); }
CRT_EXPORT(__timezone, zone_variable<&Zone::seconds_west>);
CRT_EXPORT(__daylight, zone_variable<&Zone::has_daylight>);
CRT_EXPORT(__dstbias, zone_variable<&Zone::daylight_bias>);
CRT_EXPORT(_get_timezone, get_zone_value<&Zone::seconds_west>);
CRT_EXPORT(_get_daylight, get_zone_value<&Zone::has_daylight>);
CRT_EXPORT(_get_dstbias, get_zone_value<&Zone::daylight_bias>);
WIN32_EXPORT_DATA(msvcrt, _tzname, api___tzname());
WIN32_EXPORT_DATA(msvcrt, _timezone, zone_variable<&Zone::seconds_west>());
WIN32_EXPORT_DATA(msvcrt, _daylight, zone_variable<&Zone::has_daylight>());
WIN32_EXPORT_DATA(msvcrt, _dstbias, zone_variable<&Zone::daylight_bias>());

WIN32_EXPORT(crt, Errno, _get_tzname, (size_t * needed, char* target, size_t capacity, uint32_t index)) {
  if (needed == nullptr || index > 1 || (target == nullptr) != (capacity == 0)) return invalid_parameter();
  const Zone zone = current_zone();
  const std::string_view name = zone.names[index].data();
  *needed = name.size() + 1;
  if (target != nullptr) copy_terminated(target, name.substr(0, capacity < *needed ? 0 : name.size()));
  return target != nullptr && capacity < *needed ? Errno::range : Errno::none;
}

}  // namespace dlgraft::win32::crt
