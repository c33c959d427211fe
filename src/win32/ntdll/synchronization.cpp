// Handles, waits and locks. A timeout is in the form that deadline_at() takes.
#include <map>

#include "win32/export.h"
#include "win32/kernel32/deadlines.h"
#include "win32/kernel32/locks.h"
#include "win32/kernel32/thread_object.h"
#include "win32/ntdll/status.h"
#include "win32/os/scheduling.h"
#include "win32/thread.h"

namespace dlgraft::win32 {
namespace {

// For each thread's id, whether NtAlertThreadByThreadId has been called for it. That may come before its first wait.
struct IdAlerts {
  os::Mutex mutex;
  std::map<uint64_t, os::FutexWord> pending;
};

IdAlerts& id_alerts() {
  static Immortal<IdAlerts> alerts;
  return *alerts;
}

struct OwnIdAlert : ThreadState {
  os::FutexWord* pending = nullptr;

  OwnIdAlert() {
    const os::Locked locked(id_alerts().mutex);
    pending = &id_alerts().pending[current_teb().thread_id];
  }
  ~OwnIdAlert() override {
    const os::Locked locked(id_alerts().mutex);
    id_alerts().pending.erase(current_teb().thread_id);
  }
};

Alertable by_calls_and_alerts(BOOLEAN wanted) { return {wanted, wanted != 0}; }

}  // namespace

// The statuses of a wait that does not fail are kernel32's WAIT_ values.
WIN32_EXPORT(kernel32, NTSTATUS, NtWaitForMultipleObjects,
             (ULONG count, const HANDLE* handles, ULONG any, BOOLEAN alertable, const void* timeout)) {
  DWORD result = 0;
  const NTSTATUS failed = nt::status_after([&] {
    result = wait_for_handles({handles, count}, any == 0, deadline_at(timeout), by_calls_and_alerts(alertable));
    return result != WAIT_FAILED;
  });
  return failed != 0 ? failed : result;
}

WIN32_EXPORT(kernel32, NTSTATUS, NtWaitForSingleObject, (HANDLE handle, BOOLEAN alertable, const void* timeout)) {
  return api_NtWaitForMultipleObjects(1, &handle, 1, alertable, timeout);
}

WIN32_EXPORT(kernel32, NTSTATUS, NtDelayExecution, (BOOLEAN alertable, const void* timeout)) {
  return sleep_until(deadline_at(timeout), by_calls_and_alerts(alertable));
}

WIN32_EXPORT(kernel32, NTSTATUS, NtYieldExecution, ()) {
  os::yield_processor();
  return 0;
}

WIN32_EXPORT(kernel32, NTSTATUS, NtWaitForAlertByThreadId, (const void* /*address*/, const void* timeout)) {
  os::FutexWord& pending = *per_thread<OwnIdAlert>().pending;
  for (const os::Deadline deadline = deadline_at(timeout); pending.exchange(0) == 0;) {
    if (!os::futex_wait(pending, 0, deadline)) return WAIT_TIMEOUT;
  }
  return WAIT_ALERTED;
}

WIN32_EXPORT(kernel32, NTSTATUS, NtAlertThreadByThreadId, (DWORD id)) {
  const os::Locked locked(id_alerts().mutex);
  if (!id_alerts().pending.contains(id) && !os::is_running(id)) return nt::STATUS_INVALID_CID;
  os::FutexWord& pending = id_alerts().pending[id];
  pending = 1;
  os::futex_wake_one(pending);
  return 0;
}

WIN32_EXPORT(kernel32, NTSTATUS, NtClose, (HANDLE handle)) {
  return nt::status_after([&] { return close_handle(handle); });
}

WIN32_EXPORT(kernel32, NTSTATUS, RtlWaitOnAddress,
             (const void* address, const void* unwanted, SIZE_T size, const void* timeout)) {
  return nt::status_after([&] { return wait_on_address(address, unwanted, size, deadline_at(timeout)); });
}

WIN32_EXPORT(kernel32, NTSTATUS, RtlInitializeCriticalSectionAndSpinCount, (CriticalSection * section, DWORD spins)) {
  new (section) CriticalSection(spins);
  return 0;
}
WIN32_EXPORT_AS(kernel32, RtlInitializeCriticalSectionEx, api_RtlInitializeCriticalSectionAndSpinCount);

WIN32_EXPORT(kernel32, NTSTATUS, RtlInitializeCriticalSection, (CriticalSection * section)) {
  return api_RtlInitializeCriticalSectionAndSpinCount(section, 0);
}
WIN32_EXPORT_AS(kernel32, RtlDeleteCriticalSection, api_RtlInitializeCriticalSection);

WIN32_EXPORT(kernel32, NTSTATUS, RtlEnterCriticalSection, (CriticalSection * section)) { return section->lock(), 0; }
WIN32_EXPORT(kernel32, NTSTATUS, RtlLeaveCriticalSection, (CriticalSection * section)) { return section->unlock(), 0; }

WIN32_EXPORT_FROM_KERNEL32(kernel32, RtlTryEnterCriticalSection, TryEnterCriticalSection);
WIN32_EXPORT_FROM_KERNEL32(kernel32, RtlInitializeSRWLock, InitializeSRWLock);
WIN32_EXPORT_FROM_KERNEL32(kernel32, RtlAcquireSRWLockExclusive, AcquireSRWLockExclusive);
WIN32_EXPORT_FROM_KERNEL32(kernel32, RtlTryAcquireSRWLockExclusive, TryAcquireSRWLockExclusive);
WIN32_EXPORT_FROM_KERNEL32(kernel32, RtlReleaseSRWLockExclusive, ReleaseSRWLockExclusive);
WIN32_EXPORT_FROM_KERNEL32(kernel32, RtlAcquireSRWLockShared, AcquireSRWLockShared);
WIN32_EXPORT_FROM_KERNEL32(kernel32, RtlTryAcquireSRWLockShared, TryAcquireSRWLockShared);
WIN32_EXPORT_FROM_KERNEL32(kernel32, RtlReleaseSRWLockShared, ReleaseSRWLockShared);
WIN32_EXPORT_FROM_KERNEL32(kernel32, RtlWakeAddressSingle, WakeByAddressSingle);
WIN32_EXPORT_FROM_KERNEL32(kernel32, RtlWakeAddressAll, WakeByAddressAll);

}  // namespace dlgraft::win32
