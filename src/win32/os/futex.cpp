#include "win32/os/futex.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <ctime>

namespace dlgraft::os {

bool futex_wait(const FutexWord& word, uint32_t expected, Deadline deadline) {
  const auto at = static_cast<uint64_t>(deadline);
  const timespec limit{static_cast<time_t>(at / 1'000'000'000), static_cast<long>(at % 1'000'000'000)};
  return syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline == Deadline::never ? nullptr : &limit,
                 nullptr, FUTEX_BITSET_MATCH_ANY) == 0 ||
         errno != ETIMEDOUT;
}

void futex_wake_one(const FutexWord& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }
void futex_wake_all(const FutexWord& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX); }

}  // namespace dlgraft::os
