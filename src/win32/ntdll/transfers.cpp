// Reading, writing and locking an open file.
#include "win32/export.h"
#include "win32/kernel32/file_requests.h"
#include "win32/ntdll/status.h"
#include "win32/thread.h"

namespace dlgraft::win32 {
namespace {

using IoApc = void(WINAPI*)(void* context, IoStatus* outcome, ULONG reserved);

NTSTATUS carry_out(HANDLE handle, HANDLE event, IoApc routine, void* context, IoStatus* outcome, FileRequest request) {
  return nt::status_after([&] {
    if (!perform(handle, {outcome, event, routine == nullptr ? context : nullptr}, request)) return false;
    return routine == nullptr || ThreadObject::current()->queue_call(QueuedCall::of(routine, context, outcome, 0));
  });
}

template <bool Writing>
NTSTATUS transfer(HANDLE handle, HANDLE event, IoApc routine, void* context, IoStatus* outcome, std::byte* buffer,
                  ULONG size, const uint64_t* offset) {
  const uint64_t place = offset != nullptr ? *offset : at_file_position;
  return carry_out(handle, event, routine, context, outcome, [&](FileObject& file) {
    return Writing ? write_to(file, {buffer, size}, place) : read_from(file, {buffer, size}, place, true);
  });
}

NTSTATUS report_in(IoStatus* outcome, FunctionRef<bool()> call) {
  const NTSTATUS status = nt::status_after(call);
  if (outcome != nullptr) *outcome = {status, 0};
  return status;
}

}  // namespace

WIN32_EXPORT_AS(kernel32, NtReadFile, transfer<false>);
WIN32_EXPORT_AS(kernel32, NtWriteFile, transfer<true>);

WIN32_EXPORT(kernel32, NTSTATUS, NtLockFile,
             (HANDLE handle, HANDLE event, IoApc routine, void* context, IoStatus* outcome, const uint64_t* start,
              const uint64_t* length, ULONG /*key*/, BOOLEAN fail_at_once, BOOLEAN exclusive)) {
  return carry_out(handle, event, routine, context, outcome, [&](FileObject& file) {
    return nothing_moved(file.lock(range_of(*start, *length), exclusive, !fail_at_once));
  });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtUnlockFile,
             (HANDLE handle, IoStatus* outcome, const uint64_t* start, const uint64_t* length)) {
  return report_in(outcome, [&] {
    const auto file = object_of<FileObject>(handle);
    return file && file->unlock(range_of(*start, *length));
  });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtFlushBuffersFile, (HANDLE handle, IoStatus* outcome)) {
  return report_in(outcome, [&] {
    const auto file = object_of<FileObject>(handle);
    return file && file->flush();
  });
}

// Nothing is ever pending.
WIN32_EXPORT(kernel32, NTSTATUS, NtCancelIoFileEx, (HANDLE handle, IoStatus* /*request*/, IoStatus* outcome)) {
  return report_in(outcome, [&] { return object_of<FileObject>(handle) && failure(ERROR_NOT_FOUND, false); });
}

WIN32_EXPORT(kernel32, NTSTATUS, NtFsControlFile,
             (HANDLE handle, HANDLE event, IoApc routine, void* context, IoStatus* outcome, ULONG code,
              const void* input, ULONG input_size, std::byte* output, ULONG capacity)) {
  return carry_out(handle, event, routine, context, outcome, [&](FileObject& file) {
    return control_file(file, code, {input, input_size}, {output, capacity});
  });
}
WIN32_EXPORT_AS(kernel32, NtDeviceIoControlFile, api_NtFsControlFile);

}  // namespace dlgraft::win32
