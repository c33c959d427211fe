#include "os/thread.h"

namespace dlgraft::os {

void RecursiveMutex::lock() {
  if (owner_.load(std::memory_order_relaxed) != current_thread()) {
    mutex_.lock();
    owner_.store(current_thread(), std::memory_order_relaxed);
  }
  ++depth_;
}

bool RecursiveMutex::try_first_lock() {
  if (!mutex_.try_lock()) return false;
  owner_.store(current_thread(), std::memory_order_relaxed);
  depth_ = 1;
  return true;
}

void RecursiveMutex::unlock() {
  if (--depth_ != 0) return;
  owner_.store(ThreadId::none, std::memory_order_relaxed);
  mutex_.unlock();
}

void RecursiveMutex::wait_at_most(Condition& condition, uint64_t nanoseconds) {
  const unsigned depth = std::exchange(depth_, 0);
  owner_.store(ThreadId::none, std::memory_order_relaxed);
  condition.wait_at_most(mutex_, nanoseconds);
  owner_.store(current_thread(), std::memory_order_relaxed);
  depth_ = depth;
}

}  // namespace dlgraft::os
