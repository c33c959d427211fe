// What os/thread.h builds on, where threads are POSIX's.
#pragma once

#include <pthread.h>

#include <bit>
#include <cstdint>

#include "base/lifetime.h"

namespace dlgraft::os {

// Unlike the kernel's id, it stays the same in the child of a fork.
enum class ThreadId : uintptr_t { none = 0 };
inline ThreadId current_thread() { return std::bit_cast<ThreadId>(pthread_self()); }

class Mutex : Pinned {
 public:
  void lock() { pthread_mutex_lock(&mutex_); }
  bool try_lock() { return pthread_mutex_trylock(&mutex_) == 0; }
  void unlock() { pthread_mutex_unlock(&mutex_); }

 private:
  friend class Condition;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

class Condition : Pinned {
 public:
  void wait(Mutex& mutex) { pthread_cond_wait(&condition_, &mutex.mutex_); }
  void wait_at_most(Mutex& mutex, uint64_t nanoseconds);
  void notify_all() { pthread_cond_broadcast(&condition_); }
  // The threads that waited do not exist in the child.
  void reset_after_fork() { pthread_cond_init(&condition_, nullptr); }

 private:
  pthread_cond_t condition_ = PTHREAD_COND_INITIALIZER;
};

// Keeps pthread_cancel from acting within a scope.
class CancellationBlocked : Pinned {
 public:
  CancellationBlocked() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
  ~CancellationBlocked() { pthread_setcancelstate(previous_, nullptr); }

 private:
  int previous_ = 0;
};

}  // namespace dlgraft::os
