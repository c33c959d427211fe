// Events, mutexes, semaphores and timers.

#include "os/clock.h"
#include "win32/kernel32/alarm.h"
#include "win32/kernel32/deadlines.h"
#include "win32/kernel32/file_time.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_object.h"

namespace dlgraft::win32 {
namespace {

class Event final : public WaitableOfKind<ObjectKind::event> {
 public:
  Event(bool manual_reset, bool set) : manual_reset_(manual_reset), set_(set) {}

  bool is_ready_for(const ThreadObject&) const override { return set_; }
  bool take(ThreadObject&) override {
    set_ = manual_reset_;
    return false;
  }
  bool signal() override {
    set_ = true;
    release_waiters();
    return true;
  }
  bool reset() {
    set_ = false;
    return true;
  }

 private:
  bool manual_reset_;
  bool set_;
};

class Semaphore final : public WaitableOfKind<ObjectKind::semaphore> {
 public:
  Semaphore(LONG count, LONG maximum) : count_(count), maximum_(maximum) {}

  bool is_ready_for(const ThreadObject&) const override { return count_ > 0; }
  bool take(ThreadObject&) override {
    --count_;
    return false;
  }
  bool signal() override { return release(1, nullptr); }
  bool release(LONG count, LONG* previous) {
    if (count <= 0) return failure(ERROR_INVALID_PARAMETER);
    if (count > maximum_ - count_) return failure(ERROR_TOO_MANY_POSTS);
    store_if_wanted(previous, count_);
    count_ += count;
    release_waiters();
    return true;
  }

 private:
  LONG count_;
  LONG maximum_;
};

class Mutex;

// Under wait_mutex.
std::vector<Mutex*>& owned_mutexes() {
  static Immortal<std::vector<Mutex*>> mutexes;
  return *mutexes;
}

class Mutex final : public WaitableOfKind<ObjectKind::mutex> {
 public:
  ~Mutex() override {
    const os::Locked locked(wait_mutex);
    std::erase(owned_mutexes(), this);
  }

  bool is_owned_by(const ThreadObject& thread) const { return owner_ == &thread; }
  bool is_ready_for(const ThreadObject& thread) const override { return owner_ == nullptr || is_owned_by(thread); }
  bool take(ThreadObject& thread) override {
    if (depth_++ == 0) owned_mutexes().push_back(this);
    owner_ = &thread;
    return std::exchange(abandoned_, false);
  }
  bool signal() override {
    if (owner_ == nullptr || !owner_->is_current()) return failure(ERROR_NOT_OWNER);
    if (--depth_ == 0) let_go(false);
    return true;
  }
  void let_go(bool abandoned) {
    std::erase(owned_mutexes(), this);
    owner_ = nullptr;
    depth_ = 0;
    abandoned_ = abandoned;
    release_waiters();
  }

 private:
  const ThreadObject* owner_ = nullptr;
  uint32_t depth_ = 0;
  bool abandoned_ = false;
};

using TimerRoutine = void(WINAPI*)(void* argument, DWORD time_low, DWORD time_high);

// Those who wait for it look at the clock. Only one with a completion routine needs an alarm.
class Timer final : public WaitableOfKind<ObjectKind::timer>, Alarm {
 public:
  struct Completion {
    TimerRoutine routine = nullptr;
    void* argument = nullptr;
    std::shared_ptr<ThreadObject> thread;
  };

  explicit Timer(bool manual_reset) : manual_reset_(manual_reset) {}
  ~Timer() override {
    const os::Locked locked(wait_mutex);
    cancel();
  }

  bool is_ready_for(const ThreadObject&) const override { return fired_ || has_passed(due()); }
  os::Deadline due() const override { return completion_.thread ? os::Deadline::never : due_; }
  bool take(ThreadObject&) override {
    fired_ = manual_reset_;
    if (has_passed(due())) due_ = next_period(due_, period_ms_);
    rouse_waiters();
    return false;
  }
  bool set(os::Deadline time, DWORD period_ms, const Completion& completion) {
    cancel();
    due_ = time;
    period_ms_ = period_ms;
    fired_ = false;
    completion_ = completion;
    if (completion_.thread) has_passed(due_) ? ring() : set_alarm(due_);
    rouse_waiters();
    return true;
  }
  bool cancel() {
    fired_ = fired_ || has_passed(due_);
    due_ = os::Deadline::never;
    set_alarm(due_);
    if (completion_.thread) completion_.thread->withdraw_calls(this);
    if (fired_) release_waiters();
    return true;
  }

 private:
  void ring() override {
    ThreadObject& thread = *completion_.thread;
    // The end of the thread that set it cancels it.
    const bool has_ended = thread.is_ready_for(thread);
    set_alarm(due_ = next_period(due_, has_ended ? 0 : period_ms_));
    if (has_ended) return;
    fired_ = true;
    release_waiters();
    const FILETIME now = file_time_of(os::wall_clock());
    QueuedCall call = QueuedCall::of(completion_.routine, completion_.argument, now.low, now.high);
    call.source = this;
    thread.withdraw_calls(this);
    thread.add_call(call);
  }

  bool manual_reset_;
  bool fired_ = false;
  os::Deadline due_ = os::Deadline::never;
  DWORD period_ms_ = 0;
  Completion completion_;
};

template <typename Object, typename Change>
BOOL change(HANDLE handle, const Change& apply) {
  const auto object = object_of<Object>(handle);
  if (!object) return FALSE;
  const os::Locked locked(wait_mutex);
  return apply(*object);
}

template <typename Object, typename Char>
HANDLE open_object(DWORD /*access*/, BOOL /*inherit*/, const Char* name) {
  return open_named(narrow(name), Object::static_kind);
}

template <typename Char>
HANDLE create_event(void* /*security*/, BOOL manual_reset, BOOL set, const Char* name) {
  return create_named(narrow(name), ObjectKind::event, [&] { return std::make_shared<Event>(manual_reset, set); });
}

template <typename Char>
HANDLE create_event_ex(void* security, const Char* name, DWORD flags, DWORD /*access*/) {
  constexpr DWORD manual_reset = 1, initially_set = 2;
  return create_event(security, (flags & manual_reset) != 0, (flags & initially_set) != 0, name);
}

template <typename Char>
HANDLE create_mutex(void* /*security*/, BOOL owned, const Char* name) {
  ThreadObject& creator = *ThreadObject::current();
  return create_named(narrow(name), ObjectKind::mutex, [&] {
    auto mutex = std::make_shared<Mutex>();
    const os::Locked locked(wait_mutex);
    if (owned) mutex->take(creator);
    return mutex;
  });
}

template <typename Char>
HANDLE create_mutex_ex(void* security, const Char* name, DWORD flags, DWORD /*access*/) {
  constexpr DWORD owned = 1;
  return create_mutex(security, (flags & owned) != 0, name);
}

// The Ex form only adds two arguments, of no use here.
template <typename Char>
HANDLE create_semaphore(void* /*security*/, LONG count, LONG maximum, const Char* name) {
  if (maximum <= 0 || count < 0 || count > maximum) return failure(ERROR_INVALID_PARAMETER);
  return create_named(narrow(name), ObjectKind::semaphore, [&] { return std::make_shared<Semaphore>(count, maximum); });
}

template <typename Char>
HANDLE create_timer(void* /*security*/, BOOL manual_reset, const Char* name) {
  return create_named(narrow(name), ObjectKind::timer, [&] { return std::make_shared<Timer>(manual_reset); });
}

template <typename Char>
HANDLE create_timer_ex(void* security, const Char* name, DWORD flags, DWORD /*access*/) {
  constexpr DWORD manual_reset = 1;
  return create_timer(security, (flags & manual_reset) != 0, name);
}

// The Ex form adds hints about power.
BOOL set_timer(HANDLE handle, const void* due, LONG period_ms, TimerRoutine routine, void* argument) {
  if (due == nullptr || period_ms < 0) return failure(ERROR_INVALID_PARAMETER);
  const Timer::Completion completion{routine, argument, routine != nullptr ? ThreadObject::current() : nullptr};
  return change<Timer>(
      handle, [&](Timer& timer) { return timer.set(deadline_at(due), static_cast<DWORD>(period_ms), completion); });
}

}  // namespace

bool set_event(HANDLE event) {
  return change<Event>(event, [](Event& found) { return found.signal(); });
}

bool reset_event(HANDLE event) {
  return change<Event>(event, [](Event& found) { return found.reset(); });
}

bool release_mutex(HANDLE mutex) {
  return change<Mutex>(mutex, [](Mutex& found) { return found.signal(); });
}

bool release_semaphore(HANDLE semaphore, LONG count, LONG* previous) {
  return change<Semaphore>(semaphore, [&](Semaphore& found) { return found.release(count, previous); });
}

void abandon_mutexes_of(const ThreadObject& thread) {
  for (Mutex* mutex : std::vector(owned_mutexes())) {
    if (mutex->is_owned_by(thread)) mutex->let_go(true);
  }
}

WIN32_EXPORT_A_AND_W(kernel32, CreateEvent, create_event);
WIN32_EXPORT_A_AND_W(kernel32, CreateEventEx, create_event_ex);
WIN32_EXPORT_AS(kernel32, OpenEventA, open_object<Event, char>);
WIN32_EXPORT_AS(kernel32, OpenEventW, open_object<Event, WCHAR>);
WIN32_EXPORT(kernel32, BOOL, SetEvent, (HANDLE handle)) { return set_event(handle); }
WIN32_EXPORT(kernel32, BOOL, ResetEvent, (HANDLE handle)) { return reset_event(handle); }
WIN32_EXPORT(kernel32, BOOL, PulseEvent, (HANDLE handle)) {
  return change<Event>(handle, [](Event& event) { return event.signal() && event.reset(); });
}

WIN32_EXPORT_A_AND_W(kernel32, CreateMutex, create_mutex);
WIN32_EXPORT_A_AND_W(kernel32, CreateMutexEx, create_mutex_ex);
WIN32_EXPORT_AS(kernel32, OpenMutexA, open_object<Mutex, char>);
WIN32_EXPORT_AS(kernel32, OpenMutexW, open_object<Mutex, WCHAR>);
WIN32_EXPORT(kernel32, BOOL, ReleaseMutex, (HANDLE handle)) { return release_mutex(handle); }

WIN32_EXPORT_A_AND_W(kernel32, CreateSemaphore, create_semaphore);
WIN32_EXPORT_A_AND_W(kernel32, CreateSemaphoreEx, create_semaphore);
WIN32_EXPORT_AS(kernel32, OpenSemaphoreA, open_object<Semaphore, char>);
WIN32_EXPORT_AS(kernel32, OpenSemaphoreW, open_object<Semaphore, WCHAR>);
WIN32_EXPORT(kernel32, BOOL, ReleaseSemaphore, (HANDLE handle, LONG count, LONG* previous)) {
  return release_semaphore(handle, count, previous);
}

WIN32_EXPORT_A_AND_W(kernel32, CreateWaitableTimer, create_timer);
WIN32_EXPORT_A_AND_W(kernel32, CreateWaitableTimerEx, create_timer_ex);
WIN32_EXPORT_AS(kernel32, OpenWaitableTimerA, open_object<Timer, char>);
WIN32_EXPORT_AS(kernel32, OpenWaitableTimerW, open_object<Timer, WCHAR>);
WIN32_EXPORT_AS(kernel32, SetWaitableTimer, set_timer);
WIN32_EXPORT_AS(kernel32, SetWaitableTimerEx, set_timer);
WIN32_EXPORT(kernel32, BOOL, CancelWaitableTimer, (HANDLE handle)) {
  return change<Timer>(handle, [](Timer& timer) { return timer.cancel(); });
}

}  // namespace dlgraft::win32
