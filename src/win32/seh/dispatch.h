// The first phase of an exception: the search for a handler.
#pragma once

#include "win32/seh/marker.h"

namespace dlgraft::win32::seh {

// Offers the exception to the vectored handlers, the frames, the innermost guarded call and the top-level filter.
// It returns true if one of them wants to go on at `context`, and false if none wants the exception.
bool dispatch(ExceptionRecord& record, Context& context, bool interrupted);

// Raises an exception as if from the caller. One that is not handled is a fatal error.
WINAPI void raise_exception(DWORD code, DWORD flags, DWORD parameter_count = 0, const uint64_t* parameters = nullptr);
// Raises an exception about `cause` that cannot be continued.
[[noreturn]] void raise_status(DWORD code, ExceptionRecord* cause = nullptr);

}  // namespace dlgraft::win32::seh
