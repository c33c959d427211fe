// Locks that need no constructor to run, and can be made new again in the child of a fork.
#pragma once

#include <atomic>

#include "thread_primitives.h"  // of the chosen platform

namespace dlgraft::os {

// Not a recursive pthread mutex, because glibc's records the kernel's thread id, so a forked child could not unlock it.
class RecursiveMutex : Pinned {
 public:
  void lock();
  // Fails if any thread holds it, the caller too.
  bool try_first_lock();
  void unlock();
  bool is_held_by_caller() const { return owner_.load(std::memory_order_relaxed) == current_thread(); }
  // How many times the caller, who holds it, has locked it.
  unsigned depth() const { return depth_; }

  // Lets go of it, however deeply it is held, for the wait.
  void wait_at_most(Condition& condition, uint64_t nanoseconds);

 private:
  Mutex mutex_;
  std::atomic<ThreadId> owner_{ThreadId::none};
  unsigned depth_ = 0;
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

// Calls a function, with the value that a thread has set, when that thread ends. It is never deleted.
class ThreadExitHook : Pinned {
 public:
  constexpr explicit ThreadExitHook(void (*on_exit)(void*)) : on_exit_(on_exit) {}
  // Creates the pthread key early. Otherwise the first arm() does.
  bool make_key();
  // It takes no lock, but may call malloc in a process with many keys. Arming from within the hook asks for a further
  // round.
  bool arm(void* value);

 private:
  void (*on_exit_)(void*);
  std::atomic<unsigned> key_plus_one_{0};
};

void sleep_ns(uint64_t nanoseconds);

}  // namespace dlgraft::os
