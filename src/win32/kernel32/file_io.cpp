// Opening, reading, writing, seeking and locking. An overlapped request is carried out before its call returns.

#include "os/descriptor.h"
#include "win32/kernel32/file_facts.h"
#include "win32/kernel32/file_requests.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/ntdll/status.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD FILE_READ_DATA = 0x1, FILE_WRITE_DATA = 0x2, FILE_APPEND_DATA = 0x4, FILE_EXECUTE = 0x20,
                DELETE = 0x10000, MAXIMUM_ALLOWED = 0x2000000, GENERIC_ALL = 0x10000000, GENERIC_EXECUTE = 0x20000000,
                GENERIC_WRITE = 0x40000000, GENERIC_READ = 0x80000000;
constexpr DWORD FILE_FLAG_OPEN_REPARSE_POINT = 0x200000, FILE_FLAG_BACKUP_SEMANTICS = 0x2000000,
                FILE_FLAG_DELETE_ON_CLOSE = 0x4000000, FILE_FLAG_OVERLAPPED = 0x40000000,
                FILE_FLAG_WRITE_THROUGH = 0x80000000;
constexpr DWORD LOCKFILE_FAIL_IMMEDIATELY = 1, LOCKFILE_EXCLUSIVE_LOCK = 2;
constexpr DWORD invalid_low_half = 0xffffffff;

struct OVERLAPPED : IoStatus {
  DWORD offset_low;
  DWORD offset_high;
  HANDLE event;

  uint64_t offset() const { return joined(offset_low, offset_high); }
};

// Reports the end of a request in every way that the caller asked for.
BOOL complete(HANDLE handle, DWORD* count, OVERLAPPED* overlapped, FileRequest request) {
  Listeners listeners;
  if (overlapped != nullptr) {
    // The low bit of the event's handle keeps the request from the completion port.
    const uintptr_t event = address_of(overlapped->event).value;
    listeners = {overlapped, pointer_to(Address(event & ~uintptr_t{1})), event & 1 ? nullptr : overlapped};
  }
  const auto moved = perform(handle, listeners, request);
  store_if_wanted(count, static_cast<DWORD>(moved.value_or(0)));
  return moved.has_value();
}

// ReadFileEx and WriteFileEx, which leave the event to the caller.
template <bool Writing>
BOOL transfer_and_call(HANDLE handle, std::byte* buffer, DWORD size, OVERLAPPED* overlapped,
                       void(WINAPI* routine)(DWORD, DWORD, OVERLAPPED*)) {
  if (overlapped == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const auto moved = perform(handle, {overlapped}, [&](FileObject& file) {
    const uint64_t offset = overlapped->offset();
    return Writing ? write_to(file, {buffer, size}, offset) : read_from(file, {buffer, size}, offset, true);
  });
  if (!moved) return FALSE;
  set_last_error(ERROR_SUCCESS);
  return ThreadObject::current()->queue_call(QueuedCall::of(routine, 0, static_cast<DWORD>(*moved), overlapped));
}

// The last argument but one of CreateFile2.
struct ExtendedParameters {
  DWORD size;
  DWORD attributes;
  DWORD flags;
};

template <typename Char>
HANDLE create_file(const Char* path, DWORD access, DWORD sharing, void* /*security*/, Disposition disposition,
                   DWORD flags) {
  OpenRequest request = request_for_access(access);
  if (disposition < Disposition::create_new || disposition > Disposition::truncate_existing || sharing > 7 ||
      (disposition == Disposition::truncate_existing && (!(request.rights & may_write) || request.append))) {
    return failure(ERROR_INVALID_PARAMETER, invalid_handle());
  }
  request.shared = sharing;
  request.disposition = disposition;
  request.create_read_only = flags & FILE_ATTRIBUTE_READONLY;
  request.delete_on_close = flags & FILE_FLAG_DELETE_ON_CLOSE;
  request.allow_folder = flags & FILE_FLAG_BACKUP_SEMANTICS;
  request.write_through = flags & FILE_FLAG_WRITE_THROUGH;
  request.overlapped = flags & FILE_FLAG_OVERLAPPED;
  request.link_itself = flags & FILE_FLAG_OPEN_REPARSE_POINT;
  auto file = FileObject::open(narrow(path), request);
  return file ? open_handle(std::move(file)) : invalid_handle();
}

// For the functions whose result of 0xffffffff may or may not mean failure.
DWORD split(std::optional<uint64_t> value, DWORD* high) {
  if (!value) return invalid_low_half;
  store_if_wanted(high, high_half(*value));
  if (static_cast<DWORD>(*value) == invalid_low_half) set_last_error(ERROR_SUCCESS);
  return static_cast<DWORD>(*value);
}

// Nothing is ever pending.
BOOL cancel_requests(HANDLE handle) { return object_of<FileObject>(handle) != nullptr; }

}  // namespace

OpenRequest request_for_access(DWORD access) {
  if (access & GENERIC_ALL) access |= GENERIC_READ | GENERIC_WRITE | DELETE;
  const bool reads = access & (GENERIC_READ | GENERIC_EXECUTE | FILE_READ_DATA | FILE_EXECUTE | MAXIMUM_ALLOWED);
  const bool writes_anywhere = access & (GENERIC_WRITE | FILE_WRITE_DATA);
  const bool appends = !writes_anywhere && (access & FILE_APPEND_DATA);
  return {.rights = (reads ? may_read : 0) | (writes_anywhere || appends ? may_write : 0) |
                    (access & DELETE ? may_delete : 0),
          .append = appends};
}

WIN32_EXPORT_A_AND_W(kernel32, CreateFile, create_file);

WIN32_EXPORT(kernel32, HANDLE, ReOpenFile, (HANDLE handle, DWORD access, DWORD sharing, DWORD flags)) {
  const auto file = object_of<FileObject>(handle);
  const auto path = file ? file->current_path() : std::nullopt;
  if (!path) return invalid_handle();
  const std::string name = R"(\\?\)" + windows_path(*path);
  return create_file(name.c_str(), access, sharing, nullptr, Disposition::open_existing, flags);
}

WIN32_EXPORT(kernel32, HANDLE, CreateFile2,
             (const WCHAR* path, DWORD access, DWORD sharing, Disposition disposition,
              const ExtendedParameters* more)) {
  return create_file(path, access, sharing, nullptr, disposition, more ? more->attributes | more->flags : 0);
}

WIN32_EXPORT(kernel32, BOOL, ReadFile,
             (HANDLE handle, std::byte* buffer, DWORD size, DWORD* count, OVERLAPPED* overlapped)) {
  const uint64_t offset = overlapped != nullptr ? overlapped->offset() : at_file_position;
  return complete(handle, count, overlapped, [&](FileObject& file) {
    return read_from(file, {buffer, size}, offset, overlapped != nullptr);
  });
}

WIN32_EXPORT(kernel32, BOOL, WriteFile,
             (HANDLE handle, const std::byte* bytes, DWORD size, DWORD* count, OVERLAPPED* overlapped)) {
  const uint64_t offset = overlapped != nullptr ? overlapped->offset() : at_file_position;
  return complete(handle, count, overlapped, [&](FileObject& file) { return write_to(file, {bytes, size}, offset); });
}

WIN32_EXPORT_AS(kernel32, ReadFileEx, transfer_and_call<false>);
WIN32_EXPORT_AS(kernel32, WriteFileEx, transfer_and_call<true>);

WIN32_EXPORT(kernel32, BOOL, GetOverlappedResult, (HANDLE /*file*/, const OVERLAPPED* overlapped, DWORD* count)) {
  store_if_wanted(count, static_cast<DWORD>(overlapped->transferred));
  return overlapped->status == 0 ? TRUE
                                 : failure(nt::error_of_status(static_cast<NTSTATUS>(overlapped->status)), FALSE);
}
WIN32_EXPORT_AS(kernel32, GetOverlappedResultEx, api_GetOverlappedResult);
WIN32_EXPORT_AS(kernel32, CancelIo, cancel_requests);
WIN32_EXPORT(kernel32, BOOL, CancelIoEx, (HANDLE handle)) {
  return cancel_requests(handle) ? failure(ERROR_NOT_FOUND, FALSE) : FALSE;
}

WIN32_EXPORT(kernel32, BOOL, SetFilePointerEx,
             (HANDLE handle, int64_t distance, uint64_t* position, SeekOrigin origin)) {
  const auto file = object_of<FileObject>(handle);
  const auto reached = file ? file->seek(distance, origin) : std::nullopt;
  if (reached) store_if_wanted(position, *reached);
  return reached.has_value();
}

WIN32_EXPORT(kernel32, DWORD, SetFilePointer, (HANDLE handle, LONG low, DWORD* high, SeekOrigin origin)) {
  const int64_t distance = high != nullptr ? static_cast<int64_t>(joined(static_cast<DWORD>(low), *high)) : low;
  const auto file = object_of<FileObject>(handle);
  return split(file ? file->seek(distance, origin) : std::nullopt, high);
}

WIN32_EXPORT(kernel32, BOOL, GetFileSizeEx, (HANDLE handle, uint64_t* size)) {
  const auto file = object_of<FileObject>(handle);
  const auto found = file ? file->size() : std::nullopt;
  if (found) *size = *found;
  return found.has_value();
}

WIN32_EXPORT(kernel32, DWORD, GetFileSize, (HANDLE handle, DWORD* high)) {
  const auto file = object_of<FileObject>(handle);
  return split(file ? file->size() : std::nullopt, high);
}

WIN32_EXPORT(kernel32, BOOL, SetEndOfFile, (HANDLE handle)) {
  const auto file = object_of<FileObject>(handle);
  const auto position = file ? file->seek(0, SeekOrigin::current) : std::nullopt;
  return position && file->resize(*position);
}

WIN32_EXPORT(kernel32, BOOL, FlushFileBuffers, (HANDLE handle)) {
  const auto file = object_of<FileObject>(handle);
  return file && file->flush();
}

WIN32_EXPORT(kernel32, FileType, GetFileType, (HANDLE handle)) {
  const auto file = object_of<FileObject>(handle);
  return file ? file->type() : FileType::unknown;
}

WIN32_EXPORT(kernel32, BOOL, LockFile, (HANDLE handle, DWORD low, DWORD high, DWORD length_low, DWORD length_high)) {
  const auto file = object_of<FileObject>(handle);
  return file && file->lock(range_of(joined(low, high), joined(length_low, length_high)), true, false);
}

WIN32_EXPORT(kernel32, BOOL, LockFileEx,
             (HANDLE handle, DWORD flags, DWORD reserved, DWORD length_low, DWORD length_high,
              OVERLAPPED* overlapped)) {
  if (reserved != 0 || overlapped == nullptr) return failure(ERROR_INVALID_PARAMETER);
  return complete(handle, nullptr, overlapped, [&](FileObject& file) {
    return nothing_moved(file.lock(range_of(overlapped->offset(), joined(length_low, length_high)),
                                   flags & LOCKFILE_EXCLUSIVE_LOCK, !(flags & LOCKFILE_FAIL_IMMEDIATELY)));
  });
}

WIN32_EXPORT(kernel32, BOOL, UnlockFile, (HANDLE handle, DWORD low, DWORD high, DWORD length_low, DWORD length_high)) {
  const auto file = object_of<FileObject>(handle);
  return file && file->unlock(range_of(joined(low, high), joined(length_low, length_high)));
}

WIN32_EXPORT(kernel32, BOOL, UnlockFileEx,
             (HANDLE handle, DWORD reserved, DWORD length_low, DWORD length_high, const OVERLAPPED* overlapped)) {
  if (reserved != 0 || overlapped == nullptr) return failure(ERROR_INVALID_PARAMETER);
  return api_UnlockFile(handle, overlapped->offset_low, overlapped->offset_high, length_low, length_high);
}

WIN32_EXPORT(kernel32, BOOL, CreatePipe, (HANDLE * read_end, HANDLE* write_end)) {
  const auto ends = FileObject::open_pipe();
  if (!ends) return FALSE;
  *read_end = open_handle((*ends)[0]);
  *write_end = open_handle((*ends)[1]);
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, PeekNamedPipe,
             (HANDLE handle, std::byte* buffer, DWORD size, DWORD* copied, DWORD* available, DWORD* left_in_message)) {
  const auto file = object_of<FileObject>(handle);
  if (!file) return FALSE;
  if (file->type() != FileType::pipe) return failure(ERROR_INVALID_FUNCTION);
  if (!file->allows(may_read)) return failure(ERROR_ACCESS_DENIED);
  const auto contents = os::peek_pipe(file->file(), {buffer, buffer != nullptr ? size : 0});
  if (!contents) return failure(contents.error());
  if (contents->available == 0 && contents->writer_gone) return failure(ERROR_BROKEN_PIPE);
  store_if_wanted(copied, static_cast<DWORD>(contents->copied));
  store_if_wanted(available, static_cast<DWORD>(contents->available));
  store_if_wanted(left_in_message, 0);
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, DeviceIoControl,
             (HANDLE handle, DWORD code, const void* input, DWORD input_size, std::byte* output, DWORD capacity,
              DWORD* size, OVERLAPPED* overlapped)) {
  return complete(handle, size, overlapped, [&](FileObject& file) {
    return control_file(file, code, {input, input_size}, {output, capacity});
  });
}

}  // namespace dlgraft::win32
