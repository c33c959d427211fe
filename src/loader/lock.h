// One lock guards namespaces, libraries and the view of the host. It is let go while initialisers and finalisers run,
// so that they may wait for other threads; lookups through a handle, TLS and unwinding never take it.
#pragma once

#include "os/thread.h"

namespace dlgraft::loader {

os::RecursiveMutex& loader_mutex();
// Signalled whenever an initialiser or finaliser has ended.
os::Condition& initializer_ended();

// Adds the handlers that keep the locks sound across a fork, once there is a second thread.
void prepare_for_forks();
// Adds them now, for where a thread could start and a lock be held before the loader is next entered.
void add_fork_handlers();

// Every entry into the loader holds one.
class LoaderLock : Pinned {
 public:
  LoaderLock();
  ~LoaderLock() { loader_mutex().unlock(); }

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
  static bool is_active();
};

}  // namespace dlgraft::loader
