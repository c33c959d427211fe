// musl's timed waits go by one clock, where glibc's clockwait functions take any.
#pragma once

#include <cerrno>
#include <ctime>

namespace dlgraft::bridge::from_glibc {

inline bool has_passed(clockid_t clock, const timespec& deadline) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec != deadline.tv_sec ? now.tv_sec > deadline.tv_sec : now.tv_nsec >= deadline.tv_nsec;
}

// Gives `wait` the same moment on `own_clock`, and again if that clock was set forward meanwhile. Both return an errno.
template <typename Wait>
int wait_until(clockid_t clock, const timespec& deadline, clockid_t own_clock, const Wait& wait) {
  constexpr long second = 1'000'000'000;
  if ((clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) || deadline.tv_nsec < 0 || deadline.tv_nsec >= second) {
    return EINVAL;
  }
  if (clock == own_clock) return wait(deadline);
  for (;;) {
    timespec now{};
    timespec moment{};
    clock_gettime(clock, &now);
    clock_gettime(own_clock, &moment);
    const long nanoseconds = moment.tv_nsec + deadline.tv_nsec - now.tv_nsec + second;
    moment.tv_nsec = nanoseconds % second;
    if (__builtin_add_overflow(moment.tv_sec - now.tv_sec + nanoseconds / second - 1, deadline.tv_sec,
                               &moment.tv_sec)) {
      moment.tv_sec = deadline.tv_sec;
    }
    const int status = wait(moment);
    if (status != ETIMEDOUT || has_passed(clock, deadline)) return status;
  }
}

}  // namespace dlgraft::bridge::from_glibc
