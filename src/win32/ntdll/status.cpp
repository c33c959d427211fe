#include "win32/ntdll/status.h"

#include <algorithm>
#include <utility>

#include "win32/export.h"
#include "win32/thread.h"

namespace dlgraft::win32::nt {
namespace {

// A status that only carries an error code.
constexpr NTSTATUS carries_error = 0xc0070000;

struct Meaning {
  NTSTATUS status;
  DWORD error;
};

// Where several share an error code, the first is the one that the code turns back into.
constexpr Meaning meanings[] = {{0, ERROR_SUCCESS},
                                {0x102, ERROR_TIMEOUT},
                                {0x103, ERROR_IO_PENDING},
                                {0x80000005, ERROR_MORE_DATA},
                                {0x80000006, ERROR_NO_MORE_FILES},
                                {0x8000000d, 299},  // ERROR_PARTIAL_COPY
                                {0x8000001a, ERROR_NO_MORE_ITEMS},
                                {0xc0000001, ERROR_GEN_FAILURE},
                                {0xc0000010, ERROR_INVALID_FUNCTION},
                                {0xc0000002, ERROR_INVALID_FUNCTION},
                                {0xc0000004, ERROR_BAD_LENGTH},
                                {0xc0000005, ERROR_NOACCESS},
                                {0xc0000008, ERROR_INVALID_HANDLE},
                                {0xc0000024, ERROR_INVALID_HANDLE},
                                {0xc000000d, ERROR_INVALID_PARAMETER},
                                {STATUS_INVALID_INFO_CLASS, ERROR_INVALID_PARAMETER},
                                {STATUS_INVALID_CID, ERROR_INVALID_PARAMETER},
                                {0xc0000011, ERROR_HANDLE_EOF},
                                {0xc0000017, ERROR_NOT_ENOUGH_MEMORY},
                                {0xc0000018, ERROR_INVALID_ADDRESS},
                                {0xc0000019, ERROR_INVALID_ADDRESS},
                                {0xc0000022, ERROR_ACCESS_DENIED},
                                {0xc0000056, ERROR_ACCESS_DENIED},
                                {STATUS_FILE_IS_A_DIRECTORY, ERROR_ACCESS_DENIED},
                                {STATUS_CANNOT_DELETE, ERROR_ACCESS_DENIED},
                                {0xc0000023, ERROR_INSUFFICIENT_BUFFER},
                                {0xc0000033, ERROR_INVALID_NAME},
                                {0xc0000034, ERROR_FILE_NOT_FOUND},
                                {STATUS_NO_SUCH_FILE, ERROR_FILE_NOT_FOUND},
                                {0xc0000035, ERROR_ALREADY_EXISTS},
                                {0xc0000035, ERROR_FILE_EXISTS},
                                {0xc000003a, ERROR_PATH_NOT_FOUND},
                                {STATUS_OBJECT_PATH_SYNTAX_BAD, ERROR_BAD_PATHNAME},
                                {0xc0000043, ERROR_SHARING_VIOLATION},
                                {0xc0000055, ERROR_LOCK_VIOLATION},
                                {0xc0000054, ERROR_LOCK_VIOLATION},
                                {0xc0000061, ERROR_PRIVILEGE_NOT_HELD},
                                {0xc000007e, ERROR_NOT_LOCKED},
                                {0xc000007f, ERROR_DISK_FULL},
                                {0xc000009a, ERROR_NO_SYSTEM_RESOURCES},
                                {0xc00000a2, ERROR_WRITE_PROTECT},
                                {0xc00000b1, ERROR_NO_DATA},
                                {0xc00000bb, ERROR_NOT_SUPPORTED},
                                {0xc00000be, ERROR_BAD_NETPATH},
                                {0xc00000d4, ERROR_NOT_SAME_DEVICE},
                                {0xc0000101, ERROR_DIR_NOT_EMPTY},
                                {0xc0000103, ERROR_DIRECTORY},
                                {0xc0000106, ERROR_FILENAME_EXCED_RANGE},
                                {0xc000011e, ERROR_FILE_INVALID},
                                {0xc000011f, ERROR_TOO_MANY_OPEN_FILES},
                                {0xc0000120, 995},  // ERROR_OPERATION_ABORTED
                                {0xc0000135, ERROR_MOD_NOT_FOUND},
                                {0xc000007a, ERROR_PROC_NOT_FOUND},
                                {0xc000014b, ERROR_BROKEN_PIPE},
                                {0xc0000185, ERROR_IO_DEVICE},
                                {0xc0000220, ERROR_MAPPED_ALIGNMENT},
                                {0xc0000225, ERROR_NOT_FOUND},
                                {0xc0000265, ERROR_TOO_MANY_LINKS},
                                {0xc0000275, ERROR_NOT_A_REPARSE_POINT},
                                {0xc0000280, ERROR_CANT_RESOLVE_FILENAME},
                                {STATUS_REPARSE_POINT_ENCOUNTERED, 4395}};  // ERROR_REPARSE_POINT_ENCOUNTERED

}  // namespace

NTSTATUS status_of_error(DWORD error) {
  if (error > 0xffff) return error;
  const auto* found = std::ranges::find(meanings, error, &Meaning::error);
  return found != std::end(meanings) ? found->status : carries_error | error;
}

DWORD error_of_status(NTSTATUS status) {
  if ((status & 0xffff0000) == carries_error) return status & 0xffff;
  const auto* found = std::ranges::find(meanings, status, &Meaning::status);
  return found != std::end(meanings) ? found->error : ERROR_MR_MID_NOT_FOUND;
}

NTSTATUS status_after(FunctionRef<bool()> work) {
  const DWORD before = last_error();
  const bool worked = work();
  const DWORD error = std::exchange(current_teb().last_error, before);
  return worked ? 0 : status_of_error(error);
}

BOOL succeeded_with(NTSTATUS status) { return status == 0 ? TRUE : failure(error_of_status(status), FALSE); }

WIN32_EXPORT_AS(kernel32, RtlNtStatusToDosError, error_of_status);
WIN32_EXPORT_AS(kernel32, RtlNtStatusToDosErrorNoTeb, error_of_status);

}  // namespace dlgraft::win32::nt
