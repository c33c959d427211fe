// What gives a pool its calls: work, timers, waits and files.
#include <algorithm>

#include "win32/kernel32/deadlines.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_object.h"
#include "win32/kernel32/thread_pool.h"

namespace dlgraft::win32 {

bool PoolTimer::set(os::Deadline due, DWORD period_ms) {
  const os::Locked locked(wait_mutex);
  if (!is_open()) return false;
  const bool was_due = std::exchange(due_, due) != os::Deadline::never;
  period_ms_ = period_ms;
  is_set_ = due != os::Deadline::never;
  has_passed(due) ? ring() : set_alarm(due);
  return was_due;
}

bool PoolTimer::disarm() {
  set_alarm(os::Deadline::never);
  return std::exchange(due_, os::Deadline::never) != os::Deadline::never;
}

void PoolTimer::ring() {
  set_alarm(due_ = next_period(due_, period_ms_));
  submit();
}

bool PoolWait::set(std::shared_ptr<KernelObject> object, os::Deadline deadline, std::optional<DWORD> again_ms) {
  const os::Locked locked(wait_mutex);
  const bool was_waiting = disarm();
  object_.swap(object);
  again_ms_ = again_ms;
  if (object_ && is_open()) arm(deadline);
  return was_waiting;
}

bool PoolWait::disarm() {
  again_ms_.reset();
  return stop_waiting();
}

void PoolWait::arm(os::Deadline deadline) {
  deadline_ = deadline;
  is_waiting_ = true;
  watch(*object_->waitable());
  ring();
}

bool PoolWait::stop_waiting() {
  set_alarm(os::Deadline::never);
  if (is_waiting_) unwatch(*object_->waitable());
  return std::exchange(is_waiting_, false);
}

void PoolWait::finish(DWORD result) {
  stop_waiting();
  submit({.wait_result = result});
}

bool PoolWait::offer(Waitable& object) {
  // As on Windows, a mutex goes to a thread that runs none of the DLL's code.
  static Immortal<ThreadObject> waiting_thread;
  if (!object.is_ready_for(*waiting_thread)) return false;
  finish(object.take(*waiting_thread) ? WAIT_ABANDONED_0 : WAIT_OBJECT_0);
  return true;
}

void PoolWait::rouse() { set_alarm(std::min(deadline_, object_->waitable()->due())); }

void PoolWait::ring() {
  if (!offer(*object_->waitable())) has_passed(deadline_) ? finish(WAIT_TIMEOUT) : rouse();
}

void PoolWait::callback_returned() {
  if (again_ms_) arm(deadline_after(*again_ms_));
}

namespace {

// The callbacks of work and timers ignore the last argument, and simple ones the last two.
using PoolCallback = void(WINAPI*)(CallbackInstance*, void* context, PoolObject*, DWORD wait_result);

template <typename Object>
PoolObject* create_pool_object(PoolCallback callback, void* context, const CallbackEnvironment* environment) {
  if (callback == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const auto call = [=](CallbackInstance* instance, PoolObject* object, const Occasion& occasion) {
    call_dll(callback, instance, context, object, occasion.wait_result);
  };
  return PoolObject::open<Object>(callback, call, context, environment);
}

void close_pool_object(PoolObject* object) { object->close(); }
void wait_for_callbacks(PoolObject* object, BOOL cancel_queued) { object->settle(cancel_queued, true); }

// TP_IO.
struct PoolIo final : PoolObject {
  size_t expected = 0;  // under wait_mutex

  bool disarm() override { return std::exchange(expected, 0) != 0; }
};

}  // namespace

WIN32_EXPORT_AS(kernel32, CreateThreadpoolWork, create_pool_object<PoolObject>);
WIN32_EXPORT_AS(kernel32, WaitForThreadpoolWorkCallbacks, wait_for_callbacks);
WIN32_EXPORT_AS(kernel32, CloseThreadpoolWork, close_pool_object);
WIN32_EXPORT(kernel32, void, SubmitThreadpoolWork, (PoolObject * work)) {
  const os::Locked locked(wait_mutex);
  work->submit();
}

WIN32_EXPORT(kernel32, BOOL, TrySubmitThreadpoolCallback,
             (PoolCallback callback, void* context, const CallbackEnvironment* environment)) {
  PoolObject* work = create_pool_object<PoolObject>(callback, context, environment);
  return work != nullptr && work->submit_and_close();
}

WIN32_EXPORT_AS(kernel32, CreateThreadpoolTimer, create_pool_object<PoolTimer>);
WIN32_EXPORT_AS(kernel32, WaitForThreadpoolTimerCallbacks, wait_for_callbacks);
WIN32_EXPORT_AS(kernel32, CloseThreadpoolTimer, close_pool_object);
WIN32_EXPORT(kernel32, BOOL, IsThreadpoolTimerSet, (PoolObject * timer)) {
  return static_cast<PoolTimer*>(timer)->is_set();
}
WIN32_EXPORT(kernel32, BOOL, SetThreadpoolTimerEx, (PoolObject * timer, const void* due, DWORD period_ms)) {
  return static_cast<PoolTimer*>(timer)->set(deadline_at(due), period_ms);
}
WIN32_EXPORT_AS(kernel32, SetThreadpoolTimer, api_SetThreadpoolTimerEx);

WIN32_EXPORT_AS(kernel32, CreateThreadpoolWait, create_pool_object<PoolWait>);
WIN32_EXPORT_AS(kernel32, WaitForThreadpoolWaitCallbacks, wait_for_callbacks);
WIN32_EXPORT_AS(kernel32, CloseThreadpoolWait, close_pool_object);
WIN32_EXPORT(kernel32, BOOL, SetThreadpoolWaitEx, (PoolObject * wait, HANDLE handle, const void* timeout)) {
  return static_cast<PoolWait*>(wait)->set(handle != nullptr ? waitable_object_of(handle) : nullptr,
                                           deadline_at(timeout));
}
WIN32_EXPORT_AS(kernel32, SetThreadpoolWait, api_SetThreadpoolWaitEx);

WIN32_EXPORT(kernel32, PoolObject*, CreateThreadpoolIo,
             (HANDLE handle, void(WINAPI* callback)(CallbackInstance*, void*, void*, ULONG, ULONG_PTR, PoolObject*),
              void* context, const CallbackEnvironment* environment)) {
  if (callback == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const auto file = object_of<FileObject>(handle);
  const auto call = [=](CallbackInstance* instance, PoolObject* io, const Occasion& occasion) {
    call_dll(callback, instance, context, occasion.request.overlapped, ERROR_SUCCESS, occasion.request.transferred, io);
  };
  PoolObject* io = file ? PoolObject::open<PoolIo>(callback, call, context, environment) : nullptr;
  if (io == nullptr) return nullptr;
  const auto submit = [weak = io->weak_from_this()](Completion request) {
    const auto alive = std::static_pointer_cast<PoolIo>(weak.lock());
    const os::Locked locked(wait_mutex);
    if (!alive || alive->expected == 0) return;
    --alive->expected;
    alive->submit({request});
  };
  if (file->announce_to(submit)) return io;
  io->close();
  return nullptr;
}
WIN32_EXPORT_AS(kernel32, WaitForThreadpoolIoCallbacks, wait_for_callbacks);
WIN32_EXPORT_AS(kernel32, CloseThreadpoolIo, close_pool_object);

WIN32_EXPORT(kernel32, void, StartThreadpoolIo, (PoolObject * io)) {
  const os::Locked locked(wait_mutex);
  ++static_cast<PoolIo*>(io)->expected;
}

WIN32_EXPORT(kernel32, void, CancelThreadpoolIo, (PoolObject * io)) {
  const os::Locked locked(wait_mutex);
  size_t& expected = static_cast<PoolIo*>(io)->expected;
  if (expected != 0) --expected;
}

}  // namespace dlgraft::win32
