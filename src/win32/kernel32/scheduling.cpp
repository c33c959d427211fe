// Priorities, names and times of threads. A priority is a niceness, so raising one takes the host's permission.
#include "win32/os/scheduling.h"

#include <algorithm>

#include "os/process.h"
#include "win32/kernel32/file_time.h"
#include "win32/kernel32/heap.h"
#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_object.h"

namespace dlgraft::win32 {
namespace {

constexpr int THREAD_PRIORITY_TIME_CRITICAL = 15, THREAD_PRIORITY_HIGHEST = 2, THREAD_PRIORITY_ERROR_RETURN = INT32_MAX;
constexpr HRESULT from_error(DWORD error) { return static_cast<HRESULT>(0x80070000 | error); }

struct PriorityClass {
  DWORD value;
  int niceness;
};
constexpr PriorityClass priority_classes[] = {{0x80, -10}, {0x8000, -5}, {0x20, 0}, {0x4000, 5}, {0x40, 19}};

// Moves a thread's niceness by `change`, as far as it goes.
bool add_niceness(uint32_t thread, int change) {
  return change == 0 || succeeded(os::set_niceness(thread, os::niceness_of(thread) + change));
}

int niceness_for(int priority) { return -2 * std::clamp(priority, -5, 5); }

BOOL report_times(const os::TimeSpent& spent, FILETIME ended, FILETIME* created, FILETIME* exited, FILETIME* kernel,
                  FILETIME* user) {
  // Worked out once, so that a start time never changes.
  static const int64_t boot = file_time_of(os::wall_clock()).ticks() - static_cast<int64_t>(os::uptime_ns() / 100);
  store_if_wanted(created, FILETIME::of(boot + static_cast<int64_t>(spent.started_uptime_ns / 100)));
  store_if_wanted(exited, ended);
  store_if_wanted(kernel, FILETIME::of(static_cast<int64_t>(spent.kernel_ns / 100)));
  store_if_wanted(user, FILETIME::of(static_cast<int64_t>(spent.user_ns / 100)));
  return TRUE;
}

}  // namespace

WIN32_EXPORT(kernel32, int, GetThreadPriority, (HANDLE handle)) {
  const auto thread = object_of<ThreadObject>(handle);
  const os::Locked locked(wait_mutex);
  return thread ? thread->settings.priority : THREAD_PRIORITY_ERROR_RETURN;
}

WIN32_EXPORT(kernel32, BOOL, SetThreadPriority, (HANDLE handle, int priority)) {
  const auto thread = object_of<ThreadObject>(handle);
  if (!thread) return FALSE;
  const int64_t size = std::abs(int64_t{priority});
  if (size > THREAD_PRIORITY_HIGHEST && size != THREAD_PRIORITY_TIME_CRITICAL) return failure(ERROR_INVALID_PARAMETER);
  const DWORD id = thread->id();
  const os::Locked locked(wait_mutex);
  const bool has_ended = thread->is_ready_for(*thread);
  if (!has_ended && !add_niceness(id, niceness_for(priority) - niceness_for(thread->settings.priority))) return FALSE;
  thread->settings.priority = priority;
  return TRUE;
}

WIN32_EXPORT(kernel32, DWORD, GetPriorityClass, (HANDLE process)) {
  if (!is_this_process(process)) return 0;
  const int niceness = os::niceness_of(os::process_id());
  const auto is_nearer = [&](PriorityClass a, PriorityClass b) {
    return std::abs(a.niceness - niceness) < std::abs(b.niceness - niceness);
  };
  return std::min_element(std::begin(priority_classes), std::end(priority_classes), is_nearer)->value;
}

WIN32_EXPORT(kernel32, BOOL, SetPriorityClass, (HANDLE process, DWORD value)) {
  if (!is_this_process(process)) return FALSE;
  for (const PriorityClass& known : priority_classes) {
    if (known.value != value) continue;
    const int change = known.niceness - os::niceness_of(os::process_id());
    for (const uint32_t thread : os::threads_of_this_process()) {
      if (!add_niceness(thread, change) && last_error() != ERROR_INVALID_HANDLE) return FALSE;
    }
    return TRUE;
  }
  return failure(ERROR_INVALID_PARAMETER);
}

WIN32_EXPORT(kernel32, HRESULT, SetThreadDescription, (HANDLE handle, const WCHAR* description)) {
  const auto thread = object_of<ThreadObject>(handle);
  if (!thread) return from_error(ERROR_INVALID_HANDLE);
  const std::string name = narrow(description);
  // The main thread's name is the program's, by which its users find it.
  if (thread->id() != os::process_id() && !thread->ending()) (void)os::set_thread_name(thread->id(), name);
  const os::Locked locked(wait_mutex);
  thread->settings.description = to_utf16(name);
  return 0;
}

WIN32_EXPORT(kernel32, HRESULT, GetThreadDescription, (HANDLE handle, WCHAR** description)) {
  const auto thread = object_of<ThreadObject>(handle);
  if (!thread) return from_error(ERROR_INVALID_HANDLE);
  const os::Locked locked(wait_mutex);
  const std::u16string& text = thread->settings.description;
  *description = static_cast<WCHAR*>(allocate_local((text.size() + 1) * sizeof(WCHAR), true));
  if (*description == nullptr) return from_error(ERROR_OUTOFMEMORY);
  text.copy(*description, text.size());
  return 0;
}

WIN32_EXPORT(kernel32, BOOL, GetThreadTimes,
             (HANDLE handle, FILETIME* created, FILETIME* exited, FILETIME* kernel, FILETIME* user)) {
  const auto thread = object_of<ThreadObject>(handle);
  if (!thread) return FALSE;
  const auto so_far = os::time_spent_by_thread(thread->id());
  if (const auto ending = thread->ending()) {
    return report_times(ending->spent, file_time_of(ending->time), created, exited, kernel, user);
  }
  return so_far ? report_times(*so_far, {}, created, exited, kernel, user) : failure(ERROR_NOT_SUPPORTED, FALSE);
}

WIN32_EXPORT(kernel32, BOOL, GetProcessTimes,
             (HANDLE process, FILETIME* created, FILETIME* exited, FILETIME* kernel, FILETIME* user)) {
  return is_this_process(process) && report_times(os::time_spent_by_process(), {}, created, exited, kernel, user);
}

}  // namespace dlgraft::win32
