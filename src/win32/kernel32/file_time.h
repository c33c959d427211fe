// Windows' times: ticks of 100 ns since 1601, and their calendar form.
#pragma once

#include <optional>

#include "os/file_system.h"
#include "win32/types.h"

namespace dlgraft::win32 {

inline constexpr int64_t ticks_per_second = 10'000'000;

struct FILETIME {
  DWORD low;
  DWORD high;

  static FILETIME of(int64_t ticks) { return {static_cast<DWORD>(ticks), static_cast<DWORD>(ticks >> 32)}; }
  int64_t ticks() const { return static_cast<int64_t>(joined(low, high)); }
};

struct SYSTEMTIME {
  WORD year, month, day_of_week, day, hour, minute, second, milliseconds;
};

// Times out of range are clamped.
FILETIME file_time_of(os::Timestamp time);
os::Timestamp timestamp_of(FILETIME time);

// `ticks` is not negative.
SYSTEMTIME calendar_time_of(int64_t ticks);
// Nothing for a date that does not exist. The day of the week is ignored.
std::optional<int64_t> ticks_of(const SYSTEMTIME& time);
int days_in_month(int year, int month);

SYSTEMTIME local_time_now();

// QueryPerformanceCounter and QueryPerformanceFrequency.
BOOL query_counter(uint64_t* ticks);
BOOL query_counter_frequency(int64_t* frequency);

}  // namespace dlgraft::win32
