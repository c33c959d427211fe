#pragma once

#include "win32/os/futex.h"

namespace dlgraft::os {

// One of glibc's internal locks: a private futex that is 0 when free, 1 when held, and 2 when there are waiters.
class LibcLock {
 public:
  void lock() {
    if (uint32_t free = 0; word_.compare_exchange_strong(free, 1)) return;
    while (word_.exchange(2) != 0) futex_wait(word_, 2);
  }

  void unlock() {
    if (word_.exchange(0) > 1) futex_wake_one(word_);
  }

 private:
  FutexWord word_;
};

}  // namespace dlgraft::os
