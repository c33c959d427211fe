#include "os/thread.h"

#include "base/demangle.h"
#include "platform/windows/system.h"

namespace dlgraft::os {
namespace {

static_assert(sizeof(SRWLOCK) == sizeof(void*) && sizeof(CONDITION_VARIABLE) == sizeof(void*));
SRWLOCK* as_lock(void** word) { return reinterpret_cast<SRWLOCK*>(word); }
CONDITION_VARIABLE* as_condition(void** word) { return reinterpret_cast<CONDITION_VARIABLE*>(word); }

}  // namespace

ThreadId current_thread() { return ThreadId{GetCurrentThreadId()}; }

void Mutex::lock() { AcquireSRWLockExclusive(as_lock(&srw_lock_)); }
bool Mutex::try_lock() { return TryAcquireSRWLockExclusive(as_lock(&srw_lock_)) != 0; }
void Mutex::unlock() { ReleaseSRWLockExclusive(as_lock(&srw_lock_)); }

void Condition::wait_at_most(Mutex& mutex, uint64_t nanoseconds) {
  const auto milliseconds = static_cast<DWORD>((nanoseconds + 999'999) / 1'000'000);
  SleepConditionVariableSRW(as_condition(&condition_variable_), as_lock(&mutex.srw_lock_), milliseconds, 0);
}

void Condition::notify_all() { WakeAllConditionVariable(as_condition(&condition_variable_)); }

}  // namespace dlgraft::os

size_t dlgraft::stack_left() {
  ULONG_PTR lowest = 0;
  ULONG_PTR highest = 0;
  GetCurrentThreadStackLimits(&lowest, &highest);
  return reinterpret_cast<ULONG_PTR>(&lowest) - lowest;
}
