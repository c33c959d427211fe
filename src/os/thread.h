// Locks that need no constructor to run, and can be made new again in the child of a fork.
#pragma once

#include <pthread.h>

#include <atomic>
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

// glibc's recursive mutex records the kernel's thread id, so a forked child could not unlock it.
class RecursiveMutex : Pinned {
 public:
  void lock();
  // Fails if any thread holds it, the caller too.
  bool try_first_lock();
  void unlock();
  // How many times the caller, who holds it, has locked it.
  unsigned depth() const { return depth_; }

 private:
  friend class Condition;
  Mutex mutex_;
  std::atomic<ThreadId> owner_{ThreadId::none};
  unsigned depth_ = 0;
};

class Condition : Pinned {
 public:
  void wait(Mutex& mutex) { pthread_cond_wait(&condition_, &mutex.mutex_); }
  void wait_at_most(RecursiveMutex& mutex, uint64_t nanoseconds);
  void notify_all() { pthread_cond_broadcast(&condition_); }
  // The threads that waited do not exist in the child.
  void reset_after_fork() { pthread_cond_init(&condition_, nullptr); }

 private:
  pthread_cond_t condition_ = PTHREAD_COND_INITIALIZER;
};

template <typename Lockable>
class Locked : Pinned {
 public:
  explicit Locked(Lockable& lock) : lock_(lock) { lock_.lock(); }
  ~Locked() { lock_.unlock(); }

 private:
  Lockable& lock_;
};

// Lets go of a held lock for a scope.
template <typename Lockable>
class Unlocked : Pinned {
 public:
  explicit Unlocked(Lockable& lock) : lock_(lock) { lock_.unlock(); }
  ~Unlocked() { lock_.lock(); }

 private:
  Lockable& lock_;
};

// Keeps pthread_cancel from acting within a scope.
class CancellationBlocked : Pinned {
 public:
  CancellationBlocked() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
  ~CancellationBlocked() { pthread_setcancelstate(previous_, nullptr); }

 private:
  int previous_ = 0;
};

// Calls a function, with the value that a thread has set, when that thread ends. It is never deleted.
class ThreadExitHook : Pinned {
 public:
  constexpr explicit ThreadExitHook(void (*on_exit)(void*)) : on_exit_(on_exit) {}
  // arm() does so if need be.
  bool make_key();
  // It takes no lock, but may call malloc in a process with many keys. Arming from within the hook asks for a further
  // round.
  bool arm(void* value);

 private:
  void (*on_exit_)(void*);
  std::atomic<pthread_key_t> key_plus_one_{0};
};

void sleep_ns(uint64_t nanoseconds);

}  // namespace dlgraft::os
