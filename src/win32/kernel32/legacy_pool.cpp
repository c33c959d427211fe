// The older face of the thread pool: work items, registered waits and timer queues. Their handles are pointers.
#include "win32/kernel32/deadlines.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_pool.h"

namespace dlgraft::win32 {
namespace {

constexpr ULONG WT_EXECUTEONLYONCE = 0x8, WT_EXECUTEINTIMERTHREAD = 0x20;

using WaitOrTimerCallback = void(WINAPI*)(void* context, BOOLEAN timed_out);

// Closes objects. `event` is null, an event to set once their last call has returned, or invalid_handle() to wait.
BOOL retire(const std::vector<std::shared_ptr<PoolObject>>& objects, HANDLE event) {
  const bool wait = event == invalid_handle();
  const std::shared_ptr<void> last_to_go(event,
                                         [=](HANDLE wanted) { wanted != nullptr && !wait && set_event(wanted); });
  size_t running = 0;
  for (const auto& object : objects) {
    object->keepsake = last_to_go;
    object->close();
    running += object->settle(true, wait);
  }
  return running == 0 ? TRUE : failure(ERROR_IO_PENDING, FALSE);
}

}  // namespace

WIN32_EXPORT(kernel32, BOOL, QueueUserWorkItem, (DWORD(WINAPI * routine)(void*), void* context)) {
  const auto call = [=](auto&&...) { call_dll(routine, context); };
  return PoolObject::open<PoolObject>(routine, call, context)->submit_and_close();
}

WIN32_EXPORT(kernel32, BOOL, BindIoCompletionCallback,
             (HANDLE handle, void(WINAPI* callback)(DWORD, DWORD, void*), ULONG flags)) {
  if (flags != 0) return failure(ERROR_INVALID_PARAMETER);
  const auto file = object_of<FileObject>(handle);
  return file && file->announce_to([=](Completion request) {
    const auto call = [=](auto&&...) { call_dll(callback, ERROR_SUCCESS, request.transferred, request.overlapped); };
    PoolObject::open<PoolObject>(callback, call, nullptr)->submit_and_close();
  });
}

WIN32_EXPORT(kernel32, BOOL, RegisterWaitForSingleObject,
             (PoolObject * *registered, HANDLE handle, WaitOrTimerCallback callback, void* context, ULONG milliseconds,
              ULONG flags)) {
  auto object = waitable_object_of(handle);
  if (!object) return FALSE;
  const auto call = [=](CallbackInstance*, PoolObject*, const Occasion& occasion) {
    call_dll(callback, context, occasion.wait_result == WAIT_TIMEOUT);
  };
  auto* wait = PoolObject::open<PoolWait>(callback, call, context);
  *registered = wait;
  wait->set(std::move(object), deadline_after(milliseconds),
            flags & WT_EXECUTEONLYONCE ? std::nullopt : std::optional(milliseconds));
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, UnregisterWaitEx, (PoolObject * wait, HANDLE event)) {
  return wait != nullptr ? retire({wait->shared_from_this()}, event) : failure(ERROR_INVALID_HANDLE, FALSE);
}
WIN32_EXPORT(kernel32, BOOL, UnregisterWait, (PoolObject * wait)) { return api_UnregisterWaitEx(wait, nullptr); }

WIN32_EXPORT(kernel32, CleanupGroup*, CreateTimerQueue, ()) { return new CleanupGroup(); }

WIN32_EXPORT(kernel32, BOOL, DeleteTimerQueueEx, (CleanupGroup * queue, HANDLE event)) {
  if (queue == nullptr) return failure(ERROR_INVALID_HANDLE);
  const std::unique_ptr<CleanupGroup> owned(queue);
  return retire(queue->take_members(), event);
}
WIN32_EXPORT(kernel32, BOOL, DeleteTimerQueue, (CleanupGroup * queue)) {
  return api_DeleteTimerQueueEx(queue, nullptr) || last_error() == ERROR_IO_PENDING;
}

WIN32_EXPORT(kernel32, BOOL, CreateTimerQueueTimer,
             (PoolObject * *created, CleanupGroup* queue, WaitOrTimerCallback callback, void* context, DWORD due_ms,
              DWORD period_ms, ULONG flags)) {
  const CallbackEnvironment environment{.pool = flags & WT_EXECUTEINTIMERTHREAD ? serial_pool() : nullptr,
                                        .group = queue};
  const auto call = [=](auto&&...) { call_dll(callback, context, 1); };
  auto* timer = PoolObject::open<PoolTimer>(callback, call, context, &environment);
  *created = timer;
  timer->set(deadline_after(due_ms), flags & WT_EXECUTEONLYONCE ? 0 : period_ms);
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, ChangeTimerQueueTimer,
             (CleanupGroup* /*queue*/, PoolObject* timer, ULONG due_ms, ULONG period_ms)) {
  if (timer == nullptr) return failure(ERROR_INVALID_PARAMETER);
  static_cast<PoolTimer*>(timer)->set(deadline_after(due_ms), period_ms);
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, DeleteTimerQueueTimer, (CleanupGroup* /*queue*/, PoolObject* timer, HANDLE event)) {
  return timer != nullptr ? retire({timer->shared_from_this()}, event) : failure(ERROR_INVALID_PARAMETER, FALSE);
}

}  // namespace dlgraft::win32
