// Broken-down times, and timers.
#include "bridge/glibc_on_musl/times.h"

#include <mqueue.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/threads.h"

namespace dlgraft::bridge::from_glibc {
namespace {

// musl's tm_zone points into the zone's file, which it unmaps when TZ changes. glibc keeps every name for good.
tm* with_lasting_zone(tm* time) {
  struct Zone {
    Zone* older;
    char name[24];
  };
  static constinit std::atomic<Zone*> newest{nullptr};
  if (time == nullptr || time->tm_zone == nullptr) return time;
  Zone* zone = newest;
  while (zone != nullptr && std::strncmp(zone->name, time->tm_zone, sizeof zone->name - 1) != 0) zone = zone->older;
  if (zone == nullptr && (zone = allocate<Zone>(1).release()) != nullptr) {
    snprintf(zone->name, sizeof zone->name, "%s", time->tm_zone);
    while (!newest.compare_exchange_weak(zone->older, zone)) continue;
  }
  time->tm_zone = zone != nullptr ? zone->name : nullptr;
  return time;
}

// musl's crashes where the text would not fit.
char* describe_time(const tm* time, char* text, size_t room) {
  if (time == nullptr) return failing(EINVAL, nullptr);
  const auto name = [](std::string_view names, int index) {
    return index >= 0 && index < std::ssize(names) / 3 ? names.data() + index * 3 : "???";
  };
  const int length =
      snprintf(text, room, "%.3s %.3s%3d %.2d:%.2d:%.2d %ld\n", name("SunMonTueWedThuFriSat", time->tm_wday),
               name("JanFebMarAprMayJunJulAugSepOctNovDec", time->tm_mon), time->tm_mday, time->tm_hour, time->tm_min,
               time->tm_sec, time->tm_year + 1900L);
  return static_cast<size_t>(length) < room ? text : failing(EOVERFLOW, nullptr);
}

// Gives `use` the event, with glibc's size of stack for a thread that it starts.
template <typename Use>
int with_roomy_stack(const sigevent* given, const Use& use) {
  if (given == nullptr || given->sigev_notify != SIGEV_THREAD || given->sigev_notify_attributes != nullptr) {
    return use(const_cast<sigevent*>(given));
  }
  pthread_attr_t attributes = usual_thread_attributes();
  sigevent event = *given;
  event.sigev_notify_attributes = &attributes;
  return use(&event);
}

}  // namespace

tm* local_time(const time_t* moment, tm* time) { return with_lasting_zone(localtime_r(moment, time)); }

BRIDGED(tm*, localtime_r, (const time_t* moment, tm* time)) { return local_time(moment, time); }
BRIDGED(tm*, localtime, (const time_t* moment)) { return with_lasting_zone(localtime(moment)); }
BRIDGED(time_t, mktime, (tm * time)) {
  const char* const given = std::exchange(time->tm_zone, nullptr);
  const time_t moment = mktime(time);
  if (with_lasting_zone(time)->tm_zone == nullptr) time->tm_zone = given;
  return moment;
}

BRIDGED(char*, asctime_r, (const tm* time, char* text)) { return describe_time(time, text, 26); }
BRIDGED(char*, asctime, (const tm* time)) {
  static constinit char text[80]{};
  return describe_time(time, text, sizeof text);
}
BRIDGED(char*, ctime, (const time_t* moment)) { return bridged_asctime(bridged_localtime(moment)); }
BRIDGED(char*, ctime_r, (const time_t* moment, char* text)) {
  tm time{};
  return bridged_asctime_r(localtime_r(moment, &time), text);
}

BRIDGED(long, gettimeofday, (timeval * now, void* zone)) {
  return zone != nullptr ? syscall(SYS_gettimeofday, now, zone) : gettimeofday(now, nullptr);
}

BRIDGED(int, timespec_getres, (timespec * resolution, int base)) {
  return base == TIME_UTC && clock_getres(CLOCK_REALTIME, resolution) == 0 ? base : 0;
}

BRIDGED(int, timer_create, (clockid_t clock, const sigevent* given, timer_t* timer)) {
  return with_roomy_stack(given, [&](sigevent* event) { return timer_create(clock, event, timer); });
}
BRIDGED(int, mq_notify, (mqd_t queue, const sigevent* given)) {
  return with_roomy_stack(given, [&](sigevent* event) { return mq_notify(queue, event); });
}

}  // namespace dlgraft::bridge::from_glibc
