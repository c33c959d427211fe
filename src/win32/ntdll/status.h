// ntdll's functions return an NTSTATUS, and leave the last error alone.
#pragma once

#include "base/function_ref.h"
#include "win32/types.h"

namespace dlgraft::win32::nt {

// Those that say more than the error code for which they stand.
inline constexpr NTSTATUS STATUS_INVALID_INFO_CLASS = 0xc0000003, STATUS_NO_SUCH_FILE = 0xc000000f,
                          STATUS_OBJECT_PATH_SYNTAX_BAD = 0xc000003b, STATUS_FILE_IS_A_DIRECTORY = 0xc00000ba,
                          STATUS_CANNOT_DELETE = 0xc0000121, STATUS_REPARSE_POINT_ENCOUNTERED = 0xc000050b;
inline constexpr NTSTATUS STATUS_INVALID_CID = 0xc000000b;

// A status stays what it is.
NTSTATUS status_of_error(DWORD error);
DWORD error_of_status(NTSTATUS status);

// Runs `work`, which fails as kernel32's functions do, but may give a status in place of the error code.
NTSTATUS status_after(FunctionRef<bool()> work);
// For a function of kernel32 that is one of ntdll's in another form.
BOOL succeeded_with(NTSTATUS status);

// IO_STATUS_BLOCK.
struct Outcome {
  NTSTATUS status;
  ULONG_PTR information;
};

}  // namespace dlgraft::win32::nt
