// The wait functions, and sleeping.
#include <algorithm>
#include <span>

#include "os/process.h"
#include "win32/kernel32/deadlines.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_object.h"
#include "win32/os/scheduling.h"
#include "win32/shared_data.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD MAXIMUM_WAIT_OBJECTS = 64;

}  // namespace

// One call of a wait function. It lives on the stack of the thread that waits.
struct Waiter final : Watcher {
  // The states before there is a result.
  static constexpr DWORD asleep = 0x1000, roused = 0x1001;

  ThreadObject& thread;
  std::span<Waitable* const> objects;
  bool wants_all;
  Alertable alertable;
  os::FutexWord state{asleep};

  Waiter(ThreadObject& waiting, std::span<Waitable* const> wanted, bool all, Alertable by)
      : thread(waiting), objects(wanted), wants_all(all), alertable(by) {}

  bool offer(Waitable& object) override {
    const auto result = object.is_ready_for(thread) ? try_to_take() : std::nullopt;
    if (result) finish(*result);
    return result.has_value();
  }

  void rouse() override {
    state = roused;
    os::futex_wake_one(state);
  }

  std::optional<DWORD> try_to_take() {
    const auto is_ready = [&](const Waitable* object) { return object->is_ready_for(thread); };
    if (!wants_all) {
      const auto ready = std::find_if(objects.begin(), objects.end(), is_ready);
      if (ready == objects.end()) return std::nullopt;
      return ((*ready)->take(thread) ? WAIT_ABANDONED_0 : WAIT_OBJECT_0) + static_cast<DWORD>(ready - objects.begin());
    }
    if (!std::all_of(objects.begin(), objects.end(), is_ready)) return std::nullopt;
    bool abandoned = false;
    for (Waitable* object : objects) abandoned |= object->take(thread);
    return abandoned ? WAIT_ABANDONED_0 : WAIT_OBJECT_0;
  }

  void enqueue() {
    for (Waitable* object : objects) watch(*object);
  }

  void dequeue() {
    for (Waitable* object : objects) unwatch(*object);
    thread.set_wait(nullptr);
  }

  // The waiter may be gone as soon as it has its result.
  void finish(DWORD result) {
    dequeue();
    state.store(result, std::memory_order_release);
    os::futex_wake_one(state);
  }

  // The result, or else the time at which to look again.
  std::optional<DWORD> look(os::Deadline deadline, os::Deadline& look_again) {
    if (state < asleep) return state;
    look_again = deadline;
    const auto now = static_cast<os::Deadline>(os::monotonic_ns());
    std::optional<DWORD> result = try_to_take();
    if (!result && now >= deadline) result = WAIT_TIMEOUT;
    if (result) dequeue();
    for (const Waitable* object : objects) {
      if (object->due() > now) look_again = std::min(look_again, object->due());
    }
    state = asleep;
    return result;
  }

  DWORD wait(os::Deadline deadline, Waitable* signal_first) {
    os::Deadline look_again = deadline;
    {
      const os::Locked locked(wait_mutex);
      if (signal_first != nullptr && !signal_first->signal()) return WAIT_FAILED;
      if (const auto result = try_to_take()) return *result;
      if (alertable.by_alerts && thread.take_alert()) return WAIT_ALERTED;
      if (alertable.by_calls && thread.has_queued_calls()) return WAIT_IO_COMPLETION;
      if (has_passed(deadline)) return WAIT_TIMEOUT;
      enqueue();
      thread.set_wait(this);
      if (const auto result = look(deadline, look_again)) return *result;
    }
    for (;;) {
      os::futex_wait(state, asleep, look_again);
      if (const DWORD result = state.load(std::memory_order_acquire); result < asleep) return result;
      const os::Locked locked(wait_mutex);
      if (const auto result = look(deadline, look_again)) return *result;
    }
  }
};

bool Waitable::signal() { return failure(ERROR_INVALID_HANDLE); }

void Waitable::release_waiters() {
  for (size_t index = 0; index < waiters_.size();) {
    if (!waiters_[index]->offer(*this)) ++index;
  }
}

void Waitable::rouse_waiters() {
  for (Watcher* waiter : waiters_) waiter->rouse();
}

bool interrupt(Waiter& waiter, DWORD result) {
  if (result == WAIT_IO_COMPLETION && !waiter.alertable.by_calls) return false;
  if (result == WAIT_ALERTED && !waiter.alertable.by_alerts) return false;
  waiter.finish(result);
  return true;
}

std::shared_ptr<KernelObject> waitable_object_of(HANDLE handle) {
  auto object = any_object_of(handle);
  if (!object || object->waitable() == nullptr) return failure(ERROR_INVALID_HANDLE);
  return object;
}

DWORD wait_for(std::span<Waitable* const> objects, bool all, os::Deadline deadline, Alertable alertable,
               Waitable* signal_first) {
  ThreadObject& thread = *ThreadObject::current();
  const DWORD result = Waiter(thread, objects, all, alertable).wait(deadline, signal_first);
  if (result == WAIT_TERMINATED) thread.vanish();
  if (result == WAIT_IO_COMPLETION) thread.make_queued_calls();
  return result;
}

DWORD wait_for_handles(std::span<const HANDLE> handles, bool all, os::Deadline deadline, Alertable alertable) {
  if (handles.empty() || handles.size() > MAXIMUM_WAIT_OBJECTS) return failure(ERROR_INVALID_PARAMETER, WAIT_FAILED);
  std::shared_ptr<KernelObject> kept[MAXIMUM_WAIT_OBJECTS];
  Waitable* objects[MAXIMUM_WAIT_OBJECTS];
  for (size_t index = 0; index < handles.size(); ++index) {
    kept[index] = waitable_object_of(handles[index]);
    if (!kept[index]) return WAIT_FAILED;
    objects[index] = kept[index]->waitable();
    if (all && std::count(objects, objects + index, objects[index]) != 0) {
      return failure(ERROR_INVALID_PARAMETER, WAIT_FAILED);
    }
  }
  return wait_for({objects, handles.size()}, all, deadline, alertable);
}

DWORD sleep_until(os::Deadline deadline, Alertable alertable) {
  const bool only_yields = has_passed(deadline);
  if (const DWORD result = wait_for({}, false, deadline, alertable); result != WAIT_TIMEOUT) return result;
  if (only_yields) os::yield_processor();
  catch_up_shared_clocks();
  return 0;
}

namespace {

DWORD wait_for_one(HANDLE handle, DWORD milliseconds, bool alertable, Waitable* signal_first) {
  const auto object = waitable_object_of(handle);
  if (!object) return WAIT_FAILED;
  Waitable* const objects[] = {object->waitable()};
  return wait_for(objects, false, deadline_after(milliseconds), alertable, signal_first);
}

}  // namespace

WIN32_EXPORT(kernel32, DWORD, WaitForSingleObject, (HANDLE handle, DWORD milliseconds)) {
  return wait_for_one(handle, milliseconds, false, nullptr);
}

WIN32_EXPORT(kernel32, DWORD, WaitForSingleObjectEx, (HANDLE handle, DWORD milliseconds, BOOL alertable)) {
  return wait_for_one(handle, milliseconds, alertable, nullptr);
}

WIN32_EXPORT(kernel32, DWORD, SignalObjectAndWait,
             (HANDLE to_signal, HANDLE to_await, DWORD milliseconds, BOOL alertable)) {
  const auto signalled = waitable_object_of(to_signal);
  return signalled ? wait_for_one(to_await, milliseconds, alertable, signalled->waitable()) : WAIT_FAILED;
}

WIN32_EXPORT(kernel32, DWORD, WaitForMultipleObjectsEx,
             (DWORD count, const HANDLE* handles, BOOL all, DWORD milliseconds, BOOL alertable)) {
  return wait_for_handles({handles, count}, all, deadline_after(milliseconds), alertable);
}

WIN32_EXPORT(kernel32, DWORD, WaitForMultipleObjects,
             (DWORD count, const HANDLE* handles, BOOL all, DWORD milliseconds)) {
  return api_WaitForMultipleObjectsEx(count, handles, all, milliseconds, FALSE);
}

WIN32_EXPORT(kernel32, BOOL, SwitchToThread, ()) {
  os::yield_processor();
  return TRUE;
}

WIN32_EXPORT(kernel32, void, Sleep, (DWORD milliseconds)) {
  if (milliseconds == 0) return os::yield_processor();
  sleep_until(deadline_after(milliseconds), FALSE);
}

WIN32_EXPORT(kernel32, DWORD, SleepEx, (DWORD milliseconds, BOOL alertable)) {
  return sleep_until(deadline_after(milliseconds), alertable);
}

}  // namespace dlgraft::win32
