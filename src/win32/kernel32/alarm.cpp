#include "win32/kernel32/alarm.h"

#include <set>

#include "os/process.h"
#include "runtime/fatal.h"
#include "win32/kernel32/deadlines.h"
#include "win32/os/scheduling.h"

namespace dlgraft::win32 {
namespace {

// Under wait_mutex.
struct AlarmClock {
  std::set<std::pair<os::Deadline, Alarm*>> alarms;
  os::FutexWord changes{0};
  bool is_running = false;
};

AlarmClock& alarm_clock() {
  static Immortal<AlarmClock> clock;
  return *clock;
}

}  // namespace

void Alarm::set_alarm(os::Deadline time) {
  if (time == time_) return;
  AlarmClock& clock = alarm_clock();
  clock.alarms.erase({std::exchange(time_, time), this});
  if (time != os::Deadline::never) clock.alarms.emplace(time, this);
  if (clock.alarms.empty() || clock.alarms.begin()->second == this) {
    ++clock.changes;
    os::futex_wake_one(clock.changes);
  }
  if (!std::exchange(clock.is_running, true) && !os::start_detached_thread(keep_time, nullptr, 0)) {
    runtime::fatal_error("cannot start the thread that a DLL's timers need");
  }
}

void* Alarm::keep_time(void*) {
  AlarmClock& clock = alarm_clock();
  const os::Locked locked(wait_mutex);
  for (bool in_time = true; in_time || !clock.alarms.empty();) {
    while (!clock.alarms.empty() && has_passed(clock.alarms.begin()->first)) {
      Alarm* alarm = clock.alarms.extract(clock.alarms.begin()).value().second;
      alarm->time_ = os::Deadline::never;
      alarm->ring();
    }
    const os::Deadline next = clock.alarms.empty() ? deadline_after(idle_thread_ms) : clock.alarms.begin()->first;
    const uint32_t seen = clock.changes;
    const os::Unlocked unlocked(wait_mutex);
    in_time = os::futex_wait(clock.changes, seen, next);
  }
  clock.is_running = false;
  return nullptr;
}

os::Deadline next_period(os::Deadline due, DWORD period_ms) {
  if (period_ms == 0) return os::Deadline::never;
  const uint64_t now = os::monotonic_ns(), period = uint64_t{period_ms} * 1'000'000;
  return static_cast<os::Deadline>(now + period - (now - static_cast<uint64_t>(due)) % period);
}

}  // namespace dlgraft::win32
