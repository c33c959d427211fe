// Mutexes, rwlocks and once-only calls. The objects stay musl's own, so the host can share them.
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/deadlines.h"
#include "bridge/glibc_on_musl/glibc_abi.h"
#include "bridge/glibc_on_musl/musl_abi.h"

namespace dlgraft::bridge::from_glibc {
namespace {

std::atomic<int>& word_of(const void* object, size_t index) {
  return static_cast<std::atomic<int>*>(const_cast<void*>(object))[index];
}

enum Futex : int { futex_wake = 1, futex_wait_until = 9, futex_private = 128, futex_realtime = 256 };

// The deadline is on the real-time clock.
int wait_for_change(std::atomic<int>& word, int seen, int scope, const timespec* deadline = nullptr) {
  const ScopedValue kept(errno, 0);
  if (deadline != nullptr && deadline->tv_sec < 0) return ETIMEDOUT;
  syscall(SYS_futex, &word, futex_wait_until | futex_realtime | scope, seen, deadline, nullptr, UINT32_MAX);
  return errno == ETIMEDOUT || errno == EINVAL ? errno : 0;
}

void wake_all(std::atomic<int>& word, int scope) { syscall(SYS_futex, &word, futex_wake | scope, INT_MAX); }

// Whichever threads come first to a mutex from a static initialiser store the same type.
pthread_mutex_t* with_type(pthread_mutex_t* mutex) {
  std::atomic<int>& kind = word_of(mutex, glibc::mutex_kind_word);
  if (const int wanted = kind.load(std::memory_order_acquire); wanted != 0) [[unlikely]] {
    word_of(mutex, musl::mutex_type_word) = wanted != glibc::adaptive_mutex ? wanted : PTHREAD_MUTEX_NORMAL;
    kind = 0;
  }
  return mutex;
}

// In musl a reader passes any writer that waits. Where that is not wanted, readers stand back while one does.
bool prefers_writers(pthread_rwlock_t* lock) {
  return word_of(lock, glibc::rwlock_kind_word).load(std::memory_order_relaxed) == glibc::rwlock_prefers_writers;
}
std::atomic<int>& waiting_writers(pthread_rwlock_t* lock) { return word_of(lock, musl::spare_rwlock_word); }

int lock_to_read(pthread_rwlock_t* lock, const timespec* deadline) {
  for (int writers = 0; prefers_writers(lock) && (writers = waiting_writers(lock)) != 0;) {
    if (const int status = wait_for_change(waiting_writers(lock), writers, 0, deadline)) return status;
  }
  return deadline != nullptr ? pthread_rwlock_timedrdlock(lock, deadline) : pthread_rwlock_rdlock(lock);
}

int lock_to_write(pthread_rwlock_t* lock, const timespec* deadline) {
  const bool is_counted = prefers_writers(lock);
  if (is_counted && pthread_rwlock_trywrlock(lock) == 0) return 0;
  if (is_counted) ++waiting_writers(lock);
  const int status = deadline != nullptr ? pthread_rwlock_timedwrlock(lock, deadline) : pthread_rwlock_wrlock(lock);
  if (is_counted && --waiting_writers(lock) == 0) wake_all(waiting_writers(lock), 0);
  return status;
}

// As musl counts.
enum OnceState : int { not_begun, begun, done, awaited };

void end_once(std::atomic<int>& state, OnceState outcome) {
  if (state.exchange(outcome) == awaited) wake_all(state, futex_private);
}

void run_once(std::atomic<int>& state, void (*function)()) {
  musl::Cleanup on_cancel{};
  musl::push_cleanup(
      &on_cancel, [](void* word) { end_once(word_of(word, 0), not_begun); }, &state);
  OnceState outcome = not_begun;
  const ScopeExit end([&] {
    musl::pop_cleanup(&on_cancel, 0);
    end_once(state, outcome);
  });
  function();
  outcome = done;
}

}  // namespace

BRIDGED(int, pthread_mutex_lock, (pthread_mutex_t * mutex)) { return pthread_mutex_lock(with_type(mutex)); }
BRIDGED(int, pthread_mutex_trylock, (pthread_mutex_t * mutex)) { return pthread_mutex_trylock(with_type(mutex)); }
BRIDGED(int, pthread_mutex_unlock, (pthread_mutex_t * mutex)) { return pthread_mutex_unlock(with_type(mutex)); }
BRIDGED(int, pthread_mutex_timedlock, (pthread_mutex_t * mutex, const timespec* deadline)) {
  return pthread_mutex_timedlock(with_type(mutex), deadline);
}
BRIDGED(int, pthread_mutex_clocklock, (pthread_mutex_t * mutex, clockid_t clock, const timespec* deadline)) {
  return wait_until(clock, *deadline, CLOCK_REALTIME,
                    [&](const timespec& moment) { return bridged_pthread_mutex_timedlock(mutex, &moment); });
}

// An adaptive mutex is a normal one that spins first, as all of musl's do.
BRIDGED(int, pthread_mutexattr_settype, (pthread_mutexattr_t * attributes, int type)) {
  return pthread_mutexattr_settype(attributes, type == glibc::adaptive_mutex ? PTHREAD_MUTEX_NORMAL : type);
}

// If the clock was set forward, the caller sees a spurious wake-up.
BRIDGED(int, pthread_cond_clockwait,
        (pthread_cond_t * condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* deadline)) {
  return wait_until(clock, *deadline, word_of(condition, musl::condition_clock_word), [&](const timespec& moment) {
    const int status = pthread_cond_timedwait(condition, mutex, &moment);
    return status == ETIMEDOUT && !has_passed(clock, *deadline) ? 0 : status;
  });
}

BRIDGED(int, sem_clockwait, (sem_t * semaphore, clockid_t clock, const timespec* deadline)) {
  const int status = wait_until(clock, *deadline, CLOCK_REALTIME, [&](const timespec& moment) {
    return sem_timedwait(semaphore, &moment) == 0 ? 0 : errno;
  });
  return status == 0 ? 0 : failing(status, -1);
}

BRIDGED(int, pthread_rwlockattr_setkind_np, (pthread_rwlockattr_t * attributes, int kind)) {
  if (kind < 0 || kind > glibc::rwlock_prefers_writers) return EINVAL;
  word_of(attributes, musl::spare_rwlock_attribute_word) = kind;
  return 0;
}
BRIDGED(int, pthread_rwlockattr_getkind_np, (const pthread_rwlockattr_t* attributes, int* kind)) {
  *kind = word_of(attributes, musl::spare_rwlock_attribute_word);
  return 0;
}
BRIDGED(int, pthread_rwlock_init, (pthread_rwlock_t * lock, const pthread_rwlockattr_t* attributes)) {
  const int status = pthread_rwlock_init(lock, attributes);
  if (attributes != nullptr)
    word_of(lock, glibc::rwlock_kind_word) = +word_of(attributes, musl::spare_rwlock_attribute_word);
  return status;
}

BRIDGED(int, pthread_rwlock_tryrdlock, (pthread_rwlock_t * lock)) {
  return prefers_writers(lock) && waiting_writers(lock) != 0 ? EBUSY : pthread_rwlock_tryrdlock(lock);
}
#define BRIDGED_RWLOCK(way, take)                                                                                     \
  BRIDGED(int, pthread_rwlock_##way##lock, (pthread_rwlock_t * lock)) { return take(lock, nullptr); }                 \
  BRIDGED(int, pthread_rwlock_timed##way##lock, (pthread_rwlock_t * lock, const timespec* deadline)) {                \
    return take(lock, deadline);                                                                                      \
  }                                                                                                                   \
  BRIDGED(int, pthread_rwlock_clock##way##lock,                                                                       \
          (pthread_rwlock_t * lock, clockid_t clock, const timespec* deadline)) {                                     \
    return wait_until(clock, *deadline, CLOCK_REALTIME, [&](const timespec& moment) { return take(lock, &moment); }); \
  }
BRIDGED_RWLOCK(rd, lock_to_read)
BRIDGED_RWLOCK(wr, lock_to_write)

// std::call_once lets an exception pass through this, and none can pass through musl.
BRIDGED(int, pthread_once, (pthread_once_t * once, void (*function)())) {
  std::atomic<int>& state = word_of(once, 0);
  for (int seen = 0; (seen = state.load(std::memory_order_acquire)) != done;) {
    if (!state.compare_exchange_strong(seen, seen == not_begun ? begun : awaited)) continue;
    seen == not_begun ? run_once(state, function) : static_cast<void>(wait_for_change(state, awaited, futex_private));
  }
  return 0;
}

// Older libraries call these under the names that libc itself used.
#define INNER_NAME(name) BRIDGE_ALIAS(__pthread_##name, pthread_##name)
INNER_NAME(getspecific)
INNER_NAME(key_create)
INNER_NAME(mutex_destroy)
INNER_NAME(mutex_init)
INNER_NAME(mutex_lock)
INNER_NAME(mutex_trylock)
INNER_NAME(mutex_unlock)
INNER_NAME(once)
INNER_NAME(setspecific)
BRIDGE_ALIAS(pthread_mutex_consistent_np, pthread_mutex_consistent)
BRIDGE_ALIAS(pthread_mutexattr_setrobust_np, pthread_mutexattr_setrobust)

}  // namespace dlgraft::bridge::from_glibc
