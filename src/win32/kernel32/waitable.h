// Objects that threads wait for. One lock guards them all, so that a wait for several is a single step. Whoever
// signals an object hands it to the waiters at once: a later reset cannot take that back.
#pragma once

#include <span>
#include <vector>

#include "os/thread.h"
#include "win32/kernel32/handles.h"
#include "win32/os/futex.h"

namespace dlgraft::win32 {

class ThreadObject;
class Watcher;
struct Waiter;

inline constexpr DWORD WAIT_OBJECT_0 = 0, WAIT_ABANDONED_0 = 0x80, WAIT_IO_COMPLETION = 0xc0, WAIT_ALERTED = 0x101,
                       WAIT_FAILED = 0xffffffff;
// No caller sees it: the thread ends.
inline constexpr DWORD WAIT_TERMINATED = 0x10a;

// What may end a wait early: an APC, and for ntdll's waits NtAlertThread.
struct Alertable {
  Alertable(BOOL calls, bool alerts = false) : by_calls(calls != 0), by_alerts(alerts) {}
  bool by_calls, by_alerts;
};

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
  friend class Watcher;
  std::vector<Watcher*> waiters_;
};

// One who waits for objects: a thread, or the pool. Every member is used under wait_mutex.
class Watcher {
 public:
  // `object` may have become ready. True if that ends the wait.
  virtual bool offer(Waitable& object) = 0;
  // An object's due() has changed.
  virtual void rouse() = 0;

 protected:
  ~Watcher() = default;
  void watch(Waitable& object) { object.waiters_.push_back(this); }
  void unwatch(Waitable& object) { std::erase(object.waiters_, this); }
};

template <ObjectKind Kind>
class WaitableOfKind : public ObjectOfKind<Kind>, public Waitable {
 public:
  Waitable* waitable() final { return this; }
};

// Under wait_mutex. Ends a wait with one of the results above, if it lets itself be.
bool interrupt(Waiter& waiter, DWORD result);

// Null, with the last error set, unless a thread can wait for it.
std::shared_ptr<KernelObject> waitable_object_of(HANDLE handle);
// These give one of the WAIT_ values.
DWORD wait_for(std::span<Waitable* const> objects, bool all, os::Deadline deadline, Alertable alertable,
               Waitable* signal_first = nullptr);
DWORD wait_for_handles(std::span<const HANDLE> handles, bool all, os::Deadline deadline, Alertable alertable);
// Zero once the time has come.
DWORD sleep_until(os::Deadline deadline, Alertable alertable);

// SetEvent, ResetEvent, ReleaseMutex and ReleaseSemaphore.
bool set_event(HANDLE event);
bool reset_event(HANDLE event);
bool release_mutex(HANDLE mutex);
bool release_semaphore(HANDLE semaphore, LONG count, LONG* previous);
// Under wait_mutex.
void abandon_mutexes_of(const ThreadObject& thread);

}  // namespace dlgraft::win32
