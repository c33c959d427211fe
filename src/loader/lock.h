// One lock guards namespaces, libraries and the view of the host. It is let go while initialisers and finalisers run,
// so that they may wait for other threads; lookups, TLS and unwinding never take it. docs/architecture.md has its place
// in the lock order.
#pragma once

#include "base/function_ref.h"
#include "os/thread.h"
#include "traits.h"

namespace dlgraft::loader {

class LockLent;

class LoaderMutex : Pinned {
 public:
  // Whether a LockKept is in force.
  bool is_kept() const { return keepers_ != 0; }
  // Lets go of the lock until notify_all(), or for this long.
  void wait_at_most(uint64_t nanoseconds) {
    mutex_.wait_at_most(condition_, nanoseconds);
    wait_out_loans();
  }
  void notify_all() { condition_.notify_all(); }
  // For a caller that may not wait: runs `body` under the lock unless any thread holds that, and says whether it did.
  bool if_free(FunctionRef<void()> body);

 private:
  friend class ForkGuard;
  friend class LoaderLock;
  friend class LoaderUnlocked;
  friend class LockKept;
  friend class LockLent;

  // For a thread that has just got the mutex. If that is only because a LockLent has released it, the thread waits,
  // unless it may borrow the lock.
  void wait_out_loans() {
    if constexpr (platform::has_system_dlls) wait_for_lender();
  }
  void wait_for_lender();

  os::RecursiveMutex mutex_;
  os::Condition condition_;
  unsigned keepers_ = 0;
  OnlyIf<platform::has_system_dlls, const LockLent*> newest_loan_{};
  OnlyIf<platform::has_system_dlls, uint64_t> ended_loans_{};
};

// Every entry into the loader holds one.
class LoaderLock : Pinned {
 public:
  LoaderLock();
  ~LoaderLock();

 private:
  os::CancellationBlocked uncancelled_;
};

// Releases the loader's lock for its scope, however many LoaderLocks the thread holds, to run an image's code or call
// the system loader. It does nothing under a LockKept.
class LoaderUnlocked : Pinned {
 public:
  LoaderUnlocked();
  ~LoaderUnlocked();

 private:
  unsigned depth_;
};

// Keeps the loader's lock held while libraries are half linked, even if a host's callback or an IFUNC resolver calls a
// function that would release it.
class LockKept : Pinned {
 public:
  LockKept();
  ~LockKept();
};

// Lends the loader's lock, if this thread holds it, during a call of Windows' loader or of a callback that may make
// one. Windows runs DllMain and TLS callbacks under a lock of its own, and one of those may be waiting for dlgraft's.
// That thread may borrow it meanwhile, and acts as a nested call would. On Linux this does nothing.
class LockLent : Pinned {
 public:
  LockLent() {
    if constexpr (platform::has_system_dlls) lend();
  }
  ~LockLent() {
    if constexpr (platform::has_system_dlls) take_back();
  }

 private:
  friend class LoaderMutex;

  void lend();
  void take_back();

  os::ThreadId lender_ = os::ThreadId::none;
  mutable os::ThreadId borrower_ = os::ThreadId::none;  // one that has been found to hold Windows' lock
  const LockLent* older_ = nullptr;
  unsigned depth_ = 0;
};

}  // namespace dlgraft::loader
