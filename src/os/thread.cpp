#include "os/thread.h"

#include <cerrno>
#include <ctime>

#include "os/process.h"

namespace dlgraft::os {
namespace {

timespec timespec_of(uint64_t nanoseconds) {
  return {static_cast<time_t>(nanoseconds / 1'000'000'000), static_cast<long>(nanoseconds % 1'000'000'000)};
}

}  // namespace

void Condition::wait_at_most(Mutex& mutex, uint64_t nanoseconds) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  timespec until = timespec_of(static_cast<uint64_t>(now.tv_nsec) + nanoseconds);
  until.tv_sec += now.tv_sec;
  pthread_cond_timedwait(&condition_, &mutex.mutex_, &until);
}

bool ThreadExitHook::make_key() {
  if (pthread_key_t none = 0; key_plus_one_ == none) {
    pthread_key_t key = 0;
    if (pthread_key_create(&key, on_exit_) != 0) return false;
    if (!key_plus_one_.compare_exchange_strong(none, key + 1)) pthread_key_delete(key);
  }
  return true;
}

bool ThreadExitHook::arm(void* value) { return make_key() && pthread_setspecific(key_plus_one_ - 1, value) == 0; }

// By the clock: what nanosleep says is left includes the timer's slack, and so grows under a profiler's signals.
void sleep_ns(uint64_t nanoseconds) {
  const uint64_t end_ns = monotonic_ns() + nanoseconds;
  for (timespec left = timespec_of(nanoseconds); nanosleep(&left, nullptr) != 0 && errno == EINTR;) {
    const uint64_t now_ns = monotonic_ns();
    if (now_ns >= end_ns) return;
    left = timespec_of(end_ns - now_ns);
  }
}

}  // namespace dlgraft::os
