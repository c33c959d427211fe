// Handles, waits and locks. A timeout is in the form that deadline_at() takes.
#include "win32/export.h"
#include "win32/kernel32/locks.h"
#include "win32/kernel32/thread_object.h"
#include "win32/ntdll/status.h"

namespace dlgraft::win32 {

// The statuses of a wait that does not fail are kernel32's WAIT_ values.
WIN32_EXPORT(kernel32, NTSTATUS, NtWaitForMultipleObjects,
             (ULONG count, const HANDLE* handles, ULONG any, BOOLEAN alertable, const void* timeout)) {
  DWORD result = 0;
  const NTSTATUS failed = nt::status_after([&] {
    result = wait_for_handles({handles, count}, any == 0, deadline_at(timeout), alertable);
    return result != WAIT_FAILED;
  });
  return failed != 0 ? failed : result;
}

WIN32_EXPORT(kernel32, NTSTATUS, NtWaitForSingleObject, (HANDLE handle, BOOLEAN alertable, const void* timeout)) {
  return api_NtWaitForMultipleObjects(1, &handle, 1, alertable, timeout);
}

WIN32_EXPORT(kernel32, NTSTATUS, NtClose, (HANDLE handle)) {
  return nt::status_after([&] { return close_handle(handle); });
}

}  // namespace dlgraft::win32
