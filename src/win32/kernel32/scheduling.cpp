// Priorities, names and times of threads. A priority is a niceness, so raising one takes the host's permission.
#include "win32/os/scheduling.h"

#include <algorithm>

#include "os/process.h"
#include "win32/hresult.h"
#include "win32/kernel32/file_time.h"
#include "win32/kernel32/heap.h"
#include "win32/kernel32/process.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/thread_object.h"
#include "win32/kernel32/threads.h"

namespace dlgraft::win32 {
namespace {

constexpr int THREAD_PRIORITY_TIME_CRITICAL = 15, THREAD_PRIORITY_HIGHEST = 2, THREAD_PRIORITY_ERROR_RETURN = INT32_MAX;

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

constinit std::atomic<bool> process_boost_disabled{false};

BOOL with_settings(HANDLE handle, FunctionRef<void(ThreadObject::Settings&)> use) {
  const auto thread = object_of<ThreadObject>(handle);
  const os::Locked locked(wait_mutex);
  if (thread) use(thread->settings);
  return thread != nullptr;
}

// SetThreadInformation and GetThreadInformation.
template <bool Setting>
BOOL thread_information(HANDLE handle, DWORD kind, ULONG* value, DWORD size) {
  constexpr DWORD memory_priority = 0, power_throttling = 3;
  if (kind != memory_priority && kind != power_throttling) return failure(ERROR_INVALID_PARAMETER);
  if (size != (kind == memory_priority ? 4 : 12)) return failure(ERROR_BAD_LENGTH);
  // Throttling has a version, the mechanisms that are chosen for, and those of them that are on.
  if (Setting && (kind == memory_priority ? value[0] > 5 : value[0] != 1 || value[1] > 1 || value[2] > value[1])) {
    return failure(ERROR_INVALID_PARAMETER);
  }
  return with_settings(handle, [&](ThreadObject::Settings& settings) {
    ULONG* kept = kind == memory_priority ? &settings.memory_priority : settings.power_throttling.data();
    std::memcpy(Setting ? kept : value, Setting ? value : kept, size);
  });
}

}  // namespace

void ThreadObject::describe(std::u16string description) {
  // The main thread's name is the program's, by which its users find it.
  if (id() != os::process_id() && !ending()) (void)os::set_thread_name(id(), narrow(description.c_str()));
  const os::Locked locked(wait_mutex);
  settings.description = std::move(description);
}

bool set_ideal_processor(HANDLE thread, const WORD* processor, WORD* previous) {
  const auto number = static_cast<BYTE>(processor != nullptr ? processor[1] : 0);
  if (processor != nullptr && (processor[0] != 0 || number >= count_processors())) {
    return failure(ERROR_INVALID_PARAMETER);
  }
  return with_settings(thread, [&](ThreadObject::Settings& settings) {
    if (previous != nullptr) previous[0] = 0, previous[1] = settings.ideal_processor;
    if (processor != nullptr) settings.ideal_processor = number;
  });
}

WIN32_EXPORT(kernel32, BOOL, SetThreadIdealProcessorEx, (HANDLE thread, const WORD* processor, WORD* previous)) {
  return set_ideal_processor(thread, processor, previous);
}

WIN32_EXPORT(kernel32, BOOL, GetThreadIdealProcessorEx, (HANDLE thread, WORD* processor)) {
  return set_ideal_processor(thread, nullptr, processor);
}

WIN32_EXPORT(kernel32, DWORD, SetThreadIdealProcessor, (HANDLE thread, DWORD number)) {
  constexpr DWORD only_asking = 64;
  WORD processor[] = {0, static_cast<WORD>(std::min(number, only_asking))};
  return set_ideal_processor(thread, number == only_asking ? nullptr : processor, processor) ? processor[1] : ~0U;
}

WIN32_EXPORT_AS(kernel32, SetThreadInformation, thread_information<true>);
WIN32_EXPORT_AS(kernel32, GetThreadInformation, thread_information<false>);

WIN32_EXPORT(kernel32, BOOL, SetProcessPriorityBoost, (HANDLE process, BOOL disabled)) {
  if (!is_this_process(process)) return FALSE;
  process_boost_disabled = disabled != 0;
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, GetProcessPriorityBoost, (HANDLE process, BOOL* disabled)) {
  if (!is_this_process(process)) return FALSE;
  *disabled = process_boost_disabled;
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, SetThreadPriorityBoost, (HANDLE thread, BOOL disabled)) {
  return with_settings(thread, [&](ThreadObject::Settings& settings) { settings.boost_disabled = disabled != 0; });
}

WIN32_EXPORT(kernel32, BOOL, GetThreadPriorityBoost, (HANDLE thread, BOOL* disabled)) {
  return with_settings(thread,
                       [&](auto& settings) { *disabled = settings.boost_disabled.value_or(process_boost_disabled); });
}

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
  if (!thread) return hresult_of_error(ERROR_INVALID_HANDLE);
  thread->describe(to_utf16(narrow(description)));
  return 0;
}

WIN32_EXPORT(kernel32, HRESULT, GetThreadDescription, (HANDLE handle, WCHAR** description)) {
  const auto thread = object_of<ThreadObject>(handle);
  if (!thread) return hresult_of_error(ERROR_INVALID_HANDLE);
  const os::Locked locked(wait_mutex);
  const std::u16string& text = thread->settings.description;
  *description = static_cast<WCHAR*>(allocate_local((text.size() + 1) * sizeof(WCHAR), true));
  if (*description == nullptr) return hresult_of_error(ERROR_OUTOFMEMORY);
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
