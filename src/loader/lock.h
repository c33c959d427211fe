// One lock guards namespaces, libraries and the view of the host. It is let go while initialisers and finalisers run,
// so that they may wait for other threads; lookups, TLS and unwinding never take it. docs/architecture.md has its place
// in the lock order.
#pragma once

#include "base/function_ref.h"
#include "os/thread.h"

namespace dlgraft::loader {

class LoaderMutex : Pinned {
 public:
  // Whether a LockKept is in force.
  bool is_kept() const { return keepers_ != 0; }
  // Lets go of the lock until notify_all(), or for this long.
  void wait_at_most(uint64_t nanoseconds) { condition_.wait_at_most(mutex_, nanoseconds); }
  void notify_all() { condition_.notify_all(); }
  // For a caller that may not wait: runs `body` under the lock unless any thread holds that, and says whether it did.
  bool if_free(FunctionRef<void()> body);

 private:
  friend class ForkGuard;
  friend class LoaderLock;
  friend class LoaderUnlocked;
  friend class LockKept;

  os::RecursiveMutex mutex_;
  os::Condition condition_;
  unsigned keepers_ = 0;
};

// Every entry into the loader holds one.
class LoaderLock : Pinned {
 public:
  LoaderLock();
  ~LoaderLock();

 private:
  os::CancellationBlocked uncancelled_;
};

// For running an image's code, or calling the system loader, under any number of LoaderLocks.
class LoaderUnlocked : Pinned {
 public:
  LoaderUnlocked();
  ~LoaderUnlocked();

 private:
  unsigned depth_;
};

// While libraries are half linked the lock stays held, whatever a host's callback or an IFUNC resolver asks for.
class LockKept : Pinned {
 public:
  LockKept();
  ~LockKept();
};

}  // namespace dlgraft::loader
