// Clocks and the calendar.
#include "win32/kernel32/file_time.h"

#include <algorithm>
#include <chrono>

#include "os/clock.h"
#include "os/process.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr int64_t seconds_before_1970 = 11'644'473'600, seconds_per_day = 86'400;
constexpr int64_t ticks_per_millisecond = ticks_per_second / 1000;
constexpr int days_before_1970 = seconds_before_1970 / seconds_per_day;

FILETIME now() { return file_time_of(os::wall_clock()); }
void get_time_now(FILETIME* time) { *time = now(); }
int64_t ticks_east_now() { return os::local_zone_at(os::wall_clock().seconds).seconds_east * ticks_per_second; }
FILETIME shifted(FILETIME time, int64_t ticks) {
  return FILETIME::of(static_cast<int64_t>(static_cast<uint64_t>(time.ticks()) + static_cast<uint64_t>(ticks)));
}

}  // namespace

FILETIME file_time_of(os::Timestamp time) {
  constexpr int64_t last_second = INT64_MAX / ticks_per_second - 1 - seconds_before_1970;
  const int64_t seconds = std::clamp(time.seconds, -seconds_before_1970, last_second) + seconds_before_1970;
  return FILETIME::of(seconds * ticks_per_second + time.nanoseconds / 100);
}

os::Timestamp timestamp_of(FILETIME time) {
  const int64_t ticks = std::max<int64_t>(time.ticks(), 0);
  return {ticks / ticks_per_second - seconds_before_1970, static_cast<uint32_t>(ticks % ticks_per_second * 100)};
}

SYSTEMTIME calendar_time_of(int64_t ticks) {
  const int64_t seconds = ticks / ticks_per_second;
  const std::chrono::sys_days day{std::chrono::days(seconds / seconds_per_day - days_before_1970)};
  const std::chrono::year_month_day date(day);
  const auto word = [](auto value) { return static_cast<WORD>(value); };
  return {word(int{date.year()}),
          word(unsigned{date.month()}),
          word(std::chrono::weekday(day).c_encoding()),
          word(unsigned{date.day()}),
          word(seconds / 3600 % 24),
          word(seconds / 60 % 60),
          word(seconds % 60),
          word(ticks / ticks_per_millisecond % 1000)};
}

int days_in_month(int year, int month) {
  const auto last = std::chrono::year(year) / month / std::chrono::last;
  return static_cast<int>(unsigned{last.day()});
}

std::optional<int64_t> ticks_of(const SYSTEMTIME& time) {
  if (time.year < 1601 || time.year > 30827 || time.month < 1 || time.month > 12 || time.day < 1 ||
      time.day > days_in_month(time.year, time.month) || time.hour > 23 || time.minute > 59 || time.second > 59 ||
      time.milliseconds > 999) {
    return std::nullopt;
  }
  const std::chrono::sys_days day = std::chrono::year(time.year) / int{time.month} / int{time.day};
  const int64_t days = day.time_since_epoch().count() + days_before_1970;
  const int64_t seconds = days * seconds_per_day + time.hour * 3600 + time.minute * 60 + time.second;
  return seconds * ticks_per_second + time.milliseconds * ticks_per_millisecond;
}

SYSTEMTIME local_time_now() { return calendar_time_of(now().ticks() + ticks_east_now()); }

WIN32_EXPORT_AS(kernel32, GetSystemTimeAsFileTime, get_time_now);
WIN32_EXPORT_AS(kernel32, GetSystemTimePreciseAsFileTime, get_time_now);
WIN32_EXPORT(kernel32, void, GetSystemTime, (SYSTEMTIME * time)) { *time = calendar_time_of(now().ticks()); }
WIN32_EXPORT(kernel32, void, GetLocalTime, (SYSTEMTIME * time)) { *time = local_time_now(); }

// As for any Windows program that lacks the privilege.
WIN32_EXPORT(kernel32, BOOL, SetSystemTime, (const SYSTEMTIME* time)) {
  return failure(ticks_of(*time) ? ERROR_PRIVILEGE_NOT_HELD : ERROR_INVALID_PARAMETER);
}
WIN32_EXPORT_AS(kernel32, SetLocalTime, api_SetSystemTime);

WIN32_EXPORT(kernel32, BOOL, GetSystemTimeAdjustment, (DWORD * adjustment, DWORD* increment, BOOL* disabled)) {
  *adjustment = *increment = ticks_per_millisecond;
  *disabled = TRUE;
  return TRUE;
}

WIN32_EXPORT(kernel32, ULONGLONG, GetTickCount64, ()) { return os::uptime_ns() / 1'000'000; }
WIN32_EXPORT(kernel32, DWORD, GetTickCount, ()) { return static_cast<DWORD>(api_GetTickCount64()); }

BOOL query_counter(uint64_t* ticks) {
  *ticks = os::monotonic_ns() / 100;
  return TRUE;
}

BOOL query_counter_frequency(int64_t* frequency) {
  *frequency = ticks_per_second;
  return TRUE;
}

WIN32_EXPORT_AS(kernel32, QueryPerformanceCounter, query_counter);
WIN32_EXPORT_AS(kernel32, QueryPerformanceFrequency, query_counter_frequency);
WIN32_EXPORT_AS(kernel32, QueryUnbiasedInterruptTime, query_counter);
WIN32_EXPORT_AS(kernel32, QueryUnbiasedInterruptTimePrecise, query_counter);

WIN32_EXPORT(kernel32, BOOL, FileTimeToSystemTime, (const FILETIME* time, SYSTEMTIME* calendar)) {
  if (time->ticks() < 0) return failure(ERROR_INVALID_PARAMETER);
  *calendar = calendar_time_of(time->ticks());
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, SystemTimeToFileTime, (const SYSTEMTIME* calendar, FILETIME* time)) {
  const auto ticks = ticks_of(*calendar);
  if (!ticks) return failure(ERROR_INVALID_PARAMETER);
  *time = FILETIME::of(*ticks);
  return TRUE;
}

// These two use today's offset, whatever the date.
WIN32_EXPORT(kernel32, BOOL, FileTimeToLocalFileTime, (const FILETIME* time, FILETIME* local)) {
  *local = shifted(*time, ticks_east_now());
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, LocalFileTimeToFileTime, (const FILETIME* local, FILETIME* time)) {
  *time = shifted(*local, -ticks_east_now());
  return TRUE;
}

WIN32_EXPORT(kernel32, LONG, CompareFileTime, (const FILETIME* a, const FILETIME* b)) {
  const auto first = static_cast<uint64_t>(a->ticks());
  const auto second = static_cast<uint64_t>(b->ticks());
  return first < second ? -1 : first > second;
}

WIN32_EXPORT(kernel32, BOOL, FileTimeToDosDateTime, (const FILETIME* time, WORD* dos_date, WORD* dos_time)) {
  const SYSTEMTIME calendar = calendar_time_of(std::max<int64_t>(time->ticks(), 0));
  if (calendar.year < 1980 || calendar.year > 2107) return failure(ERROR_INVALID_PARAMETER);
  *dos_date = static_cast<WORD>((calendar.year - 1980) << 9 | calendar.month << 5 | calendar.day);
  *dos_time = static_cast<WORD>(calendar.hour << 11 | calendar.minute << 5 | calendar.second / 2);
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, DosDateTimeToFileTime, (WORD dos_date, WORD dos_time, FILETIME* time)) {
  const SYSTEMTIME calendar{
      WORD(1980 + (dos_date >> 9)), WORD(dos_date >> 5 & 15),  0, WORD(dos_date & 31), WORD(dos_time >> 11),
      WORD(dos_time >> 5 & 63),     WORD((dos_time & 31) * 2), 0};
  return api_SystemTimeToFileTime(&calendar, time);
}

}  // namespace dlgraft::win32
