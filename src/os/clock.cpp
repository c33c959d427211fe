#include "os/clock.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

namespace dlgraft::os {
namespace {

// From a "stat" file of /proc, which counts in clock ticks.
std::optional<TimeSpent> read_times(const std::string& path) {
  const std::string text = read_system_file(path);
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const uint64_t tick_ns = 1'000'000'000 / static_cast<uint64_t>(sysconf(_SC_CLK_TCK));
  std::string_view fields = std::string_view(text).substr(name_end + 2);
  TimeSpent spent;
  for (int number = 3; !fields.empty(); ++number) {
    const uint64_t value = std::strtoull(take_field(fields, " ").data(), nullptr, 10) * tick_ns;
    if (number == 14) spent.user_ns = value;
    if (number == 15) spent.kernel_ns = value;
    if (number == 22) spent.started_uptime_ns = value;
  }
  return spent;
}

uint64_t nanoseconds_in(const timeval& time) {
  return static_cast<uint64_t>(time.tv_sec * 1'000'000 + time.tv_usec) * 1000;
}

TimeSpent with_exact_usage(TimeSpent spent, int who) {
  rusage usage{};
  getrusage(who, &usage);
  return {spent.started_uptime_ns, nanoseconds_in(usage.ru_utime), nanoseconds_in(usage.ru_stime)};
}

}  // namespace

Timestamp wall_clock() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return {now.tv_sec, static_cast<uint32_t>(now.tv_nsec)};
}

uint64_t uptime_ns() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return static_cast<uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
}

ZoneState local_zone_at(int64_t unix_seconds) {
  tzset();
  const time_t at = unix_seconds;
  tm local{};
  if (localtime_r(&at, &local) == nullptr) return {.abbreviation = "UTC"};
  return {static_cast<int32_t>(local.tm_gmtoff), local.tm_isdst > 0, local.tm_zone};
}

TimeSpent time_spent_by_process() {
  static const TimeSpent first = read_times("/proc/self/stat").value_or(TimeSpent());
  return with_exact_usage(first, RUSAGE_SELF);
}

std::optional<TimeSpent> time_spent_by_thread(uint32_t kernel_thread_id) {
  const std::optional<TimeSpent> spent = read_times(concat("/proc/self/task/", kernel_thread_id, "/stat"));
  if (kernel_thread_id != static_cast<uint32_t>(gettid())) return spent;
  return with_exact_usage(spent.value_or(TimeSpent()), RUSAGE_THREAD);
}

}  // namespace dlgraft::os
