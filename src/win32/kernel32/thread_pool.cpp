// The default thread pool's work items, on which std::async and the parallel algorithms of MSVC rest. A callback may
// block, so there is a thread for each that is ready, up to Windows' own limit. Idle threads end.
#include <deque>

#include "runtime/fatal.h"
#include "win32/kernel32/locks.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/waitable.h"
#include "win32/os/scheduling.h"

namespace dlgraft::win32 {
namespace {

constexpr size_t most_threads = 500;
constexpr DWORD idle_milliseconds = 2000;

// TP_CALLBACK_INSTANCE: what is to be done when the callback has returned.
struct Instance {
  CriticalSection* section_to_leave = nullptr;
  HANDLE event_to_set = nullptr;
  HMODULE module_to_free = nullptr;
};

// TP_WORK. It is freed when it is closed and none of its calls is queued or running.
struct Work {
  void(WINAPI* callback)(Instance*, void*, Work*) = nullptr;
  DWORD(WINAPI* thread_routine)(void*) = nullptr;  // in place of the callback
  void* context = nullptr;
  bool closed = false;
  size_t unfinished = 0;
};

// The start of TP_CALLBACK_ENVIRON.
struct CallbackEnvironment {
  DWORD version;
  const void* pool;
  const void* cleanup_group;
};

class Pool {
 public:
  static Pool& instance() {
    static Immortal<Pool> pool;
    return *pool;
  }

  bool submit(Work* work) {
    const os::Locked locked(mutex_);
    if (queue_.size() >= idle_ && threads_ < most_threads) {
      if (os::start_detached_thread(serve, this, 0)) {
        ++threads_;
        ++idle_;
      }
      if (threads_ == 0) return failure(ERROR_NOT_ENOUGH_MEMORY);
    }
    ++work->unfinished;
    queue_.push_back(work);
    ++submissions_;
    os::futex_wake_one(submissions_);
    return true;
  }

  void wait_for(Work* work, bool cancel_queued) {
    const os::Locked locked(mutex_);
    if (cancel_queued) work->unfinished -= std::erase(queue_, work);
    call_finished_.notify_all();
    while (work->unfinished != 0) call_finished_.wait(mutex_);
  }

  void close(Work* work) {
    const os::Locked locked(mutex_);
    work->closed = true;
    if (work->unfinished == 0) delete work;
  }

 private:
  static void* serve(void* pool) {
    attach_thread();
    while (Work* work = static_cast<Pool*>(pool)->next()) static_cast<Pool*>(pool)->run(work);
    return nullptr;
  }

  // Null when the thread is to end.
  Work* next() {
    const os::Deadline deadline = deadline_after(idle_milliseconds);
    const os::Locked locked(mutex_);
    for (bool in_time = true; queue_.empty() && in_time;) {
      const uint32_t seen = submissions_;
      const os::Unlocked unlocked(mutex_);
      in_time = os::futex_wait(submissions_, seen, deadline);
    }
    --idle_;
    if (queue_.empty()) {
      --threads_;
      return nullptr;
    }
    Work* work = queue_.front();
    queue_.pop_front();
    return work;
  }

  void run(Work* work) {
    Instance after;
    work->callback != nullptr ? call_dll(work->callback, &after, work->context, work)
                              : (void)call_dll(work->thread_routine, work->context);
    if (after.section_to_leave != nullptr) after.section_to_leave->unlock();
    if (after.event_to_set != nullptr) set_event(after.event_to_set);
    {
      const os::Locked locked(mutex_);
      if (--work->unfinished == 0 && work->closed) delete work;
      call_finished_.notify_all();
      ++idle_;
    }
    if (after.module_to_free == nullptr) return;
    void* free_library = find_export(Provider::kernel32, "FreeLibrary")->address();
    call_dll(reinterpret_cast<BOOL(WINAPI*)(HMODULE)>(free_library), after.module_to_free);
  }

  os::Mutex mutex_;
  os::Condition call_finished_;
  os::FutexWord submissions_{0};
  std::deque<Work*> queue_;
  size_t threads_ = 0;
  size_t idle_ = 0;
};

BOOL submit_once(Work* work) {
  if (work == nullptr) return FALSE;
  const bool submitted = Pool::instance().submit(work);
  Pool::instance().close(work);
  return submitted;
}

}  // namespace

WIN32_EXPORT(kernel32, Work*, CreateThreadpoolWork,
             (decltype(Work::callback) callback, void* context, const CallbackEnvironment* environment)) {
  if (callback == nullptr) return failure(ERROR_INVALID_PARAMETER);
  if (environment != nullptr && (environment->pool || environment->cleanup_group)) return failure(ERROR_NOT_SUPPORTED);
  return new Work{.callback = callback, .context = context};
}

WIN32_EXPORT(kernel32, void, SubmitThreadpoolWork, (Work * work)) {
  if (!Pool::instance().submit(work)) runtime::fatal_error("SubmitThreadpoolWork cannot start a thread");
}

WIN32_EXPORT(kernel32, void, CloseThreadpoolWork, (Work * work)) { Pool::instance().close(work); }

WIN32_EXPORT(kernel32, void, WaitForThreadpoolWorkCallbacks, (Work * work, BOOL cancel_queued)) {
  Pool::instance().wait_for(work, cancel_queued);
}

WIN32_EXPORT(kernel32, BOOL, TrySubmitThreadpoolCallback,
             (decltype(Work::callback) callback, void* context, const CallbackEnvironment* environment)) {
  return submit_once(api_CreateThreadpoolWork(callback, context, environment));
}

WIN32_EXPORT(kernel32, BOOL, QueueUserWorkItem, (decltype(Work::thread_routine) routine, void* context)) {
  return submit_once(new Work{.thread_routine = routine, .context = context});
}

WIN32_EXPORT(kernel32, void, LeaveCriticalSectionWhenCallbackReturns, (Instance * instance, CriticalSection* section)) {
  instance->section_to_leave = section;
}

WIN32_EXPORT(kernel32, void, SetEventWhenCallbackReturns, (Instance * instance, HANDLE event)) {
  instance->event_to_set = event;
}

WIN32_EXPORT(kernel32, void, FreeLibraryWhenCallbackReturns, (Instance * instance, HMODULE module)) {
  instance->module_to_free = module;
}

}  // namespace dlgraft::win32
