// What os/thread.h builds on. It keeps <windows.h> and its macros from the rest of the code.
#pragma once

#include <cstdint>

#include "base/lifetime.h"

namespace dlgraft::os {

enum class ThreadId : uintptr_t { none = 0 };
ThreadId current_thread();

class Mutex : Pinned {
 public:
  void lock();
  bool try_lock();
  void unlock();

 private:
  friend class Condition;
  void* srw_lock_ = nullptr;
};

class Condition : Pinned {
 public:
  void wait_at_most(Mutex& mutex, uint64_t nanoseconds);
  void notify_all();

 private:
  void* condition_variable_ = nullptr;
};

// Windows cancels no thread.
class CancellationBlocked : Pinned {};

}  // namespace dlgraft::os
