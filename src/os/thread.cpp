#include "os/thread.h"

#include <cerrno>
#include <ctime>

namespace dlgraft::os {

void RecursiveMutex::lock() {
  if (owner_.load(std::memory_order_relaxed) != current_thread()) {
    mutex_.lock();
    owner_.store(current_thread(), std::memory_order_relaxed);
  }
  ++depth_;
}

void RecursiveMutex::unlock() {
  if (--depth_ != 0) return;
  owner_.store(ThreadId::none, std::memory_order_relaxed);
  mutex_.unlock();
}

void Condition::wait(RecursiveMutex& mutex) {
  const unsigned depth = std::exchange(mutex.depth_, 0);
  mutex.owner_.store(ThreadId::none, std::memory_order_relaxed);
  wait(mutex.mutex_);
  mutex.owner_.store(current_thread(), std::memory_order_relaxed);
  mutex.depth_ = depth;
}

bool ThreadExitHook::arm(void* value) {
  if (!has_key_) {
    if (pthread_key_create(&key_, on_exit_) != 0) return false;
    has_key_ = true;
  }
  return pthread_setspecific(key_, value) == 0;
}

bool add_fork_handlers(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  return pthread_atfork(before, in_parent, in_child) == 0;
}

void sleep_ns(uint64_t nanoseconds) {
  timespec left{static_cast<time_t>(nanoseconds / 1'000'000'000), static_cast<long>(nanoseconds % 1'000'000'000)};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

}  // namespace dlgraft::os
