// Opening, reading, writing, seeking and locking. An overlapped request is carried out before its call returns.
#include <algorithm>

#include "os/descriptor.h"
#include "win32/kernel32/file_facts.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/kernel32/waitable.h"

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
constexpr uint64_t at_end_of_file = UINT64_MAX, at_file_position = UINT64_MAX - 1;

struct OVERLAPPED {
  ULONG_PTR status;
  ULONG_PTR transferred;
  DWORD offset_low;
  DWORD offset_high;
  HANDLE event;

  uint64_t offset() const { return joined(offset_low, offset_high); }
};

// An NTSTATUS that carries an error code.
constexpr NTSTATUS wrapped_error = 0xc0070000;
constexpr NTSTATUS STATUS_END_OF_FILE = 0xc0000011, STATUS_PIPE_BROKEN = 0xc000014b;

NTSTATUS status_of(DWORD error) {
  if (error == ERROR_HANDLE_EOF) return STATUS_END_OF_FILE;
  return error == ERROR_BROKEN_PIPE ? STATUS_PIPE_BROKEN : wrapped_error | error;
}

DWORD error_of(NTSTATUS status) {
  if (status == 0 || (status & 0xffff0000) == wrapped_error) return status & 0xffff;
  constexpr std::pair<NTSTATUS, ErrorCode> known[] = {{STATUS_END_OF_FILE, ERROR_HANDLE_EOF},
                                                      {STATUS_PIPE_BROKEN, ERROR_BROKEN_PIPE},
                                                      {0x103, ERROR_IO_PENDING},
                                                      {0x80000005, ERROR_MORE_DATA},
                                                      {0xc0000001, ERROR_GEN_FAILURE},
                                                      {0xc0000002, ERROR_INVALID_FUNCTION},
                                                      {0xc0000005, ERROR_NOACCESS},
                                                      {0xc0000008, ERROR_INVALID_HANDLE},
                                                      {0xc000000d, ERROR_INVALID_PARAMETER},
                                                      {0xc0000017, ERROR_NOT_ENOUGH_MEMORY},
                                                      {0xc0000022, ERROR_ACCESS_DENIED},
                                                      {0xc0000023, ERROR_INSUFFICIENT_BUFFER},
                                                      {0xc0000034, ERROR_FILE_NOT_FOUND},
                                                      {0xc00000bb, ERROR_NOT_SUPPORTED},
                                                      {0xc0000225, ERROR_NOT_FOUND}};
  for (const auto& [known_status, error] : known) {
    if (known_status == status) return error;
  }
  return ERROR_MR_MID_NOT_FOUND;
}

// Reports the end of a request in every way that the caller asked for.
BOOL complete(std::optional<size_t> transferred, DWORD* count, OVERLAPPED* overlapped) {
  store_if_wanted(count, static_cast<DWORD>(transferred.value_or(0)));
  if (overlapped != nullptr) {
    overlapped->status = transferred ? 0 : status_of(last_error());
    overlapped->transferred = transferred.value_or(0);
    if (transferred && overlapped->event != nullptr) set_event(overlapped->event);
  }
  return transferred.has_value();
}

std::optional<size_t> read_from(HANDLE handle, std::span<std::byte> buffer, uint64_t offset, bool end_is_error) {
  const auto file = object_of<FileObject>(handle);
  if (!file) return std::nullopt;
  const bool at_position = offset == at_file_position;
  if (at_position && file->is_overlapped()) return failure(ERROR_INVALID_PARAMETER).nothing();
  const auto count = file->read(buffer, at_position ? std::nullopt : std::optional(offset));
  if (count != size_t{0} || buffer.empty()) return count;
  if (file->type() == FileType::pipe) return failure(ERROR_BROKEN_PIPE).nothing();
  if (end_is_error) return failure(ERROR_HANDLE_EOF).nothing();
  return count;
}

std::optional<size_t> write_to(HANDLE handle, std::span<const std::byte> bytes, uint64_t offset) {
  const auto file = object_of<FileObject>(handle);
  if (!file) return std::nullopt;
  if (offset == at_file_position && file->is_overlapped()) return failure(ERROR_INVALID_PARAMETER).nothing();
  const auto place = offset == at_end_of_file ? file->size() : std::optional(offset);
  if (!place || !file->write(bytes, offset == at_file_position ? std::nullopt : place)) return std::nullopt;
  return bytes.size();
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
  if (access & GENERIC_ALL) access |= GENERIC_READ | GENERIC_WRITE | DELETE;
  const bool reads = access & (GENERIC_READ | GENERIC_EXECUTE | FILE_READ_DATA | FILE_EXECUTE | MAXIMUM_ALLOWED);
  const bool writes_anywhere = access & (GENERIC_WRITE | FILE_WRITE_DATA);
  const bool appends = !writes_anywhere && (access & FILE_APPEND_DATA);
  if (disposition < Disposition::create_new || disposition > Disposition::truncate_existing || sharing > 7 ||
      (disposition == Disposition::truncate_existing && !writes_anywhere)) {
    return failure(ERROR_INVALID_PARAMETER, invalid_handle());
  }
  const OpenRequest request{.rights = (reads ? may_read : 0) | (writes_anywhere || appends ? may_write : 0) |
                                      (access & DELETE ? may_delete : 0),
                            .shared = sharing,
                            .disposition = disposition,
                            .append = appends,
                            .create_read_only = (flags & FILE_ATTRIBUTE_READONLY) != 0,
                            .delete_on_close = (flags & FILE_FLAG_DELETE_ON_CLOSE) != 0,
                            .allow_folder = (flags & FILE_FLAG_BACKUP_SEMANTICS) != 0,
                            .write_through = (flags & FILE_FLAG_WRITE_THROUGH) != 0,
                            .overlapped = (flags & FILE_FLAG_OVERLAPPED) != 0,
                            .link_itself = (flags & FILE_FLAG_OPEN_REPARSE_POINT) != 0};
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

// A lock may reach the very last byte, and then its end is one more than fits.
ByteRange range_of(uint64_t start, uint64_t length) {
  return {start, start != 0 && start + length == 0 ? UINT64_MAX : start + length};
}

struct IoStatus {
  ULONG_PTR status;
  ULONG_PTR transferred;
};

// NtReadFile and NtWriteFile, which Rust's library calls.
template <bool Writing>
NTSTATUS transfer(HANDLE handle, HANDLE event, const void* routine, void* /*context*/, IoStatus* outcome,
                  std::byte* buffer, ULONG size, const uint64_t* offset) {
  if (routine != nullptr) return status_of(ERROR_NOT_SUPPORTED);
  const DWORD error_before = last_error();
  const uint64_t place = offset != nullptr ? *offset : at_file_position;
  OVERLAPPED request{0, 0, 0, 0, event};
  complete(Writing ? write_to(handle, {buffer, size}, place) : read_from(handle, {buffer, size}, place, true), nullptr,
           &request);
  *outcome = {request.status, request.transferred};
  set_last_error(error_before);
  return static_cast<NTSTATUS>(request.status);
}

// The start of a REPARSE_DATA_BUFFER. The name to show and the name to follow are one text.
struct LinkHeader {
  DWORD tag;
  WORD size_of_rest, reserved;
  WORD followed_offset, followed_size, shown_offset, shown_size;
  DWORD is_relative;
};

std::optional<size_t> describe_link(const FileObject& file, std::span<std::byte> buffer) {
  const auto path = file.current_path();
  const auto target = path ? os::link_target(path->c_str()) : std::nullopt;
  if (!target) return failure(ERROR_NOT_A_REPARSE_POINT).nothing();
  const bool is_relative = !target->starts_with('/');
  std::u16string name = to_utf16(is_relative ? std::string(*target) : windows_path(*target));
  std::replace(name.begin(), name.end(), u'/', u'\\');
  const auto name_size = static_cast<WORD>(name.size() * sizeof(WCHAR));
  const size_t size = sizeof(LinkHeader) + name_size;
  if (buffer.size() < size) return failure(ERROR_INSUFFICIENT_BUFFER).nothing();
  const auto rest = static_cast<WORD>(size - offsetof(LinkHeader, followed_offset));
  const LinkHeader header{IO_REPARSE_TAG_SYMLINK, rest, 0, 0, name_size, 0, name_size, is_relative};
  std::memcpy(buffer.data(), &header, sizeof header);
  std::memcpy(buffer.data() + sizeof header, name.data(), name_size);
  return size;
}

// Nothing is ever pending.
BOOL cancel_requests(HANDLE handle) { return object_of<FileObject>(handle) != nullptr; }

}  // namespace

WIN32_EXPORT_A_AND_W(kernel32, CreateFile, create_file);

WIN32_EXPORT(kernel32, HANDLE, CreateFile2,
             (const WCHAR* path, DWORD access, DWORD sharing, Disposition disposition,
              const ExtendedParameters* more)) {
  return create_file(path, access, sharing, nullptr, disposition, more ? more->attributes | more->flags : 0);
}

WIN32_EXPORT(kernel32, BOOL, ReadFile,
             (HANDLE handle, std::byte* buffer, DWORD size, DWORD* count, OVERLAPPED* overlapped)) {
  const uint64_t offset = overlapped != nullptr ? overlapped->offset() : at_file_position;
  return complete(read_from(handle, {buffer, size}, offset, overlapped != nullptr), count, overlapped);
}

WIN32_EXPORT(kernel32, BOOL, WriteFile,
             (HANDLE handle, const std::byte* bytes, DWORD size, DWORD* count, OVERLAPPED* overlapped)) {
  const uint64_t offset = overlapped != nullptr ? overlapped->offset() : at_file_position;
  return complete(write_to(handle, {bytes, size}, offset), count, overlapped);
}

WIN32_EXPORT_AS(kernel32, NtReadFile, transfer<false>);
WIN32_EXPORT_AS(kernel32, NtWriteFile, transfer<true>);
WIN32_EXPORT_AS(kernel32, RtlNtStatusToDosError, error_of);

WIN32_EXPORT(kernel32, BOOL, GetOverlappedResult, (HANDLE /*file*/, const OVERLAPPED* overlapped, DWORD* count)) {
  store_if_wanted(count, static_cast<DWORD>(overlapped->transferred));
  return overlapped->status == 0 ? TRUE : failure(error_of(static_cast<NTSTATUS>(overlapped->status)), FALSE);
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
  const auto file = object_of<FileObject>(handle);
  const bool locked = file && file->lock(range_of(overlapped->offset(), joined(length_low, length_high)),
                                         flags & LOCKFILE_EXCLUSIVE_LOCK, !(flags & LOCKFILE_FAIL_IMMEDIATELY));
  return complete(locked ? std::optional<size_t>(0) : std::nullopt, nullptr, overlapped);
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
             (HANDLE handle, DWORD code, const void* /*input*/, DWORD /*input_size*/, std::byte* output, DWORD capacity,
              DWORD* size, OVERLAPPED* overlapped)) {
  constexpr DWORD FSCTL_GET_REPARSE_POINT = 0x900a8;
  const auto file = object_of<FileObject>(handle);
  if (!file) return FALSE;
  if (code != FSCTL_GET_REPARSE_POINT) return failure(ERROR_INVALID_FUNCTION);
  return complete(describe_link(*file, {output, capacity}), size, overlapped);
}

}  // namespace dlgraft::win32
