// Critical sections, slim locks, condition variables, waits on addresses and barriers.
#include "win32/kernel32/locks.h"

#include <cstring>

#include "base/units.h"
#include "os/thread.h"
#include "win32/kernel32/deadlines.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/os/scheduling.h"

namespace dlgraft::win32 {

bool CriticalSection::try_lock() {
  const uint64_t self = current_teb().thread_id;
  if (uint32_t expected = free; state_.compare_exchange_strong(expected, held, std::memory_order_acquire)) {
    owner_.store(self, std::memory_order_relaxed);
    recursion_count_ = 1;
    return true;
  }
  if (owner_.load(std::memory_order_relaxed) != self) return false;
  ++recursion_count_;
  return true;
}

void CriticalSection::lock() {
  if (try_lock()) return;
  for (auto spins = spin_count_.load(std::memory_order_relaxed) & 0xffffff; spins > 0; --spins) {
    if (state_.load(std::memory_order_relaxed) == free && try_lock()) return;
  }
  while (state_.exchange(contended, std::memory_order_acquire) != free) os::futex_wait(state_, contended);
  owner_.store(current_teb().thread_id, std::memory_order_relaxed);
  recursion_count_ = 1;
}

void CriticalSection::unlock() {
  if (recursion_count_ == 0 || --recursion_count_ != 0) return;
  owner_.store(0, std::memory_order_relaxed);
  if (state_.exchange(free, std::memory_order_release) == contended) os::futex_wake_one(state_);
}

namespace {

// SRWLOCK. The marks of sleepers are set only while it is held, and whoever frees it clears them and wakes the
// sleepers.
class SlimLock {
 public:
  bool try_lock() { return replace(0, writer); }

  void lock() {
    // Having slept, it cannot know that no other writer still does.
    for (uint32_t taken = writer; !replace(0, taken); taken = writer | writers_asleep) sleep(state_, writers_asleep);
  }

  void unlock() { wake(state_.exchange(0, std::memory_order_release)); }

  bool try_lock_shared() {
    uint32_t seen = 0;
    return try_to_join_readers(seen);
  }

  void lock_shared() {
    for (uint32_t seen = 0; !try_to_join_readers(seen);) sleep(seen, readers_asleep);
  }

  void unlock_shared() {
    uint32_t seen = state_.load(std::memory_order_relaxed);
    while (!state_.compare_exchange_weak(seen, seen < 2 * one_reader ? 0 : seen - one_reader)) continue;
    if (seen < 2 * one_reader) wake(seen);
  }

 private:
  static constexpr uint32_t writer = 1, writers_asleep = 2, readers_asleep = 4, one_reader = 8;

  bool replace(uint32_t from, uint32_t to) {
    return state_.compare_exchange_strong(from, to, std::memory_order_acquire, std::memory_order_relaxed);
  }

  // New readers queue behind a writer, so that they cannot starve it.
  bool try_to_join_readers(uint32_t& seen) {
    do {
      seen = state_.load(std::memory_order_relaxed);
      if (seen & (writer | writers_asleep)) return false;
    } while (!replace(seen, seen + one_reader));
    return true;
  }

  void sleep(uint32_t seen, uint32_t mark) {
    if (seen != 0 && replace(seen, seen | mark)) os::futex_wait(state_, seen | mark);
  }

  void wake(uint32_t before) {
    if (before & readers_asleep) return os::futex_wake_all(state_);
    if (before & writers_asleep) os::futex_wake_one(state_);
  }

  os::FutexWord state_{0};
  [[maybe_unused]] uint32_t unused_ = 0;
};

// CONDITION_VARIABLE. A thread that has been woken never touches it again, since the waker may destroy it at once.
class ConditionVariable {
 public:
  uint32_t prepare_to_sleep() { return sequence_.fetch_or(has_sleepers) | has_sleepers; }

  BOOL sleep(uint32_t seen, os::Deadline deadline) {
    return os::futex_wait(sequence_, seen, deadline) ? TRUE : failure(ERROR_TIMEOUT, FALSE);
  }

  void wake_one() {
    if ((sequence_ & has_sleepers) == 0) return;
    sequence_ += 2;
    os::futex_wake_one(sequence_);
  }

  void wake_all() {
    uint32_t seen = sequence_;
    while ((seen & has_sleepers) && !sequence_.compare_exchange_weak(seen, seen + 1)) continue;
    if (seen & has_sleepers) os::futex_wake_all(sequence_);
  }

 private:
  static constexpr uint32_t has_sleepers = 1;
  os::FutexWord sequence_{0};
  [[maybe_unused]] uint32_t unused_ = 0;
};

// The start of SYNCHRONIZATION_BARRIER.
struct Barrier {
  uint32_t total;
  std::atomic<uint32_t> arrived{0};
  std::atomic<uint32_t> inside{0};
  os::FutexWord round{0};
};

// Shared by all the addresses that hash alike.
struct alignas(64) Stripe {
  ConditionVariable changed;
};

Stripe& stripe_of(const void* address) {
  static constinit Stripe stripes[64];
  return stripes[address_of(address).value * 0x9e3779b97f4a7c15 >> 58];
}

template <typename T>
void initialise(T* place) {
  new (place) T();
}

BOOL initialise_with_spin_count(CriticalSection* section, DWORD spin_count) {
  new (section) CriticalSection(spin_count);
  return TRUE;
}

// It has to wake all, since the one woken might be waiting on another address of the stripe.
void wake_by_address(const void* address) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  stripe_of(address).changed.wake_all();
}

}  // namespace

bool wait_on_address(const void* address, const void* unwanted, SIZE_T size, os::Deadline deadline) {
  if (!is_power_of_two(size) || size > 8) return failure(ERROR_INVALID_PARAMETER);
  ConditionVariable& changed = stripe_of(address).changed;
  const uint32_t seen = changed.prepare_to_sleep();
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return std::memcmp(address, unwanted, size) != 0 || changed.sleep(seen, deadline);
}

WIN32_EXPORT_AS(kernel32, InitializeCriticalSection, initialise<CriticalSection>);
WIN32_EXPORT_AS(kernel32, InitializeCriticalSectionAndSpinCount, initialise_with_spin_count);
WIN32_EXPORT_AS(kernel32, InitializeCriticalSectionEx, initialise_with_spin_count);
WIN32_EXPORT_AS(kernel32, DeleteCriticalSection, initialise<CriticalSection>);
WIN32_EXPORT(kernel32, void, EnterCriticalSection, (CriticalSection * section)) { section->lock(); }
WIN32_EXPORT(kernel32, BOOL, TryEnterCriticalSection, (CriticalSection * section)) { return section->try_lock(); }
WIN32_EXPORT(kernel32, void, LeaveCriticalSection, (CriticalSection * section)) { section->unlock(); }
WIN32_EXPORT(kernel32, DWORD, SetCriticalSectionSpinCount, (CriticalSection * section, DWORD count)) {
  return section->exchange_spin_count(count);
}

WIN32_EXPORT_AS(kernel32, InitializeSRWLock, initialise<SlimLock>);
WIN32_EXPORT(kernel32, void, AcquireSRWLockExclusive, (SlimLock * lock)) { lock->lock(); }
WIN32_EXPORT(kernel32, BOOL, TryAcquireSRWLockExclusive, (SlimLock * lock)) { return lock->try_lock(); }
WIN32_EXPORT(kernel32, void, ReleaseSRWLockExclusive, (SlimLock * lock)) { lock->unlock(); }
WIN32_EXPORT(kernel32, void, AcquireSRWLockShared, (SlimLock * lock)) { lock->lock_shared(); }
WIN32_EXPORT(kernel32, BOOL, TryAcquireSRWLockShared, (SlimLock * lock)) { return lock->try_lock_shared(); }
WIN32_EXPORT(kernel32, void, ReleaseSRWLockShared, (SlimLock * lock)) { lock->unlock_shared(); }

WIN32_EXPORT_AS(kernel32, InitializeConditionVariable, initialise<ConditionVariable>);
WIN32_EXPORT(kernel32, void, WakeConditionVariable, (ConditionVariable * condition)) { condition->wake_one(); }
WIN32_EXPORT(kernel32, void, WakeAllConditionVariable, (ConditionVariable * condition)) { condition->wake_all(); }

WIN32_EXPORT(kernel32, BOOL, SleepConditionVariableCS,
             (ConditionVariable * condition, CriticalSection* section, DWORD milliseconds)) {
  const uint32_t seen = condition->prepare_to_sleep();
  const os::Unlocked unlocked(*section);
  return condition->sleep(seen, deadline_after(milliseconds));
}

WIN32_EXPORT(kernel32, BOOL, SleepConditionVariableSRW,
             (ConditionVariable * condition, SlimLock* lock, DWORD milliseconds, ULONG flags)) {
  constexpr ULONG CONDITION_VARIABLE_LOCKMODE_SHARED = 1;
  const bool shared = (flags & CONDITION_VARIABLE_LOCKMODE_SHARED) != 0;
  const uint32_t seen = condition->prepare_to_sleep();
  shared ? lock->unlock_shared() : lock->unlock();
  const BOOL woken = condition->sleep(seen, deadline_after(milliseconds));
  shared ? lock->lock_shared() : lock->lock();
  return woken;
}

WIN32_EXPORT(kernel32, BOOL, WaitOnAddress, (void* address, const void* unwanted, SIZE_T size, DWORD milliseconds)) {
  return wait_on_address(address, unwanted, size, deadline_after(milliseconds));
}
WIN32_EXPORT_AS(kernel32, WakeByAddressSingle, wake_by_address);
WIN32_EXPORT_AS(kernel32, WakeByAddressAll, wake_by_address);

WIN32_EXPORT(kernel32, BOOL, InitializeSynchronizationBarrier, (Barrier * barrier, LONG total, LONG spin_count)) {
  if (total < 1 || spin_count < -1) return failure(ERROR_INVALID_PARAMETER);
  new (barrier) Barrier{static_cast<uint32_t>(total)};
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, EnterSynchronizationBarrier, (Barrier * barrier)) {
  ++barrier->inside;
  const uint32_t round = barrier->round;
  const bool is_last = ++barrier->arrived == barrier->total;
  if (is_last) {
    barrier->arrived = 0;
    ++barrier->round;
    os::futex_wake_all(barrier->round);
  }
  while (barrier->round == round) os::futex_wait(barrier->round, round);
  --barrier->inside;
  return is_last;
}

// The first to leave may call it, and free the barrier.
WIN32_EXPORT(kernel32, BOOL, DeleteSynchronizationBarrier, (Barrier * barrier)) {
  while (barrier->inside != 0) os::yield_processor();
  return TRUE;
}

}  // namespace dlgraft::win32
