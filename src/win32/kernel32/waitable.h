// Objects that threads wait for. One lock guards them all, so that a wait for several is a single step. Whoever
// signals an object hands it to the waiters at once: a later reset cannot take that back.
#pragma once

#include <vector>

#include "os/thread.h"
#include "win32/kernel32/handles.h"
#include "win32/os/futex.h"

namespace dlgraft::win32 {

class ThreadObject;
struct Waiter;

inline constinit os::Mutex wait_mutex;

// Every member is used under wait_mutex.
class Waitable {
 public:
  virtual bool is_ready_for(const ThreadObject& thread) const = 0;
  // The effect of a wait that succeeds. True if its last owner abandoned it.
  virtual bool take(ThreadObject& /*thread*/) { return false; }
  // When it becomes ready by itself.
  virtual os::Deadline due() const { return os::Deadline::never; }
  // What SignalObjectAndWait does to it. False, with the last error set, if that cannot be done.
  virtual bool signal();

 protected:
  ~Waitable() = default;
  // Call it when the object may have become ready.
  void release_waiters();
  // Call it when due() has changed.
  void rouse_waiters();

 private:
  friend struct Waiter;
  std::vector<Waiter*> waiters_;
};

template <ObjectKind Kind>
class WaitableOfKind : public ObjectOfKind<Kind>, public Waitable {
 public:
  Waitable* waitable() final { return this; }
};

// Ends an alertable wait, whose thread has been given a call to make.
void alert(Waiter& waiter);

// SetEvent.
bool set_event(HANDLE event);
// Under wait_mutex.
void abandon_mutexes_of(const ThreadObject& thread);

}  // namespace dlgraft::win32
