// Telling the host about an exception: what it is, and through which DLLs it came.
#pragma once

#include <string>

#include "win32/seh/marker.h"

namespace dlgraft::win32::seh {

// One line for the exception, then one for each frame of Windows code. The text is printable.
std::string report_exception(const ExceptionRecord& record, const Continuation& origin);

// These end in the fatal-error handler.
[[noreturn]] void fail_unhandled(const ExceptionRecord& record, const Continuation& origin);
[[noreturn]] void fail_fast(const ExceptionRecord& record, const Continuation& origin);
// It adds the C++ exception that is in flight, or else `handled`.
[[noreturn]] void fail_with_backtrace(std::string_view cause, const ExceptionRecord* handled = nullptr);

}  // namespace dlgraft::win32::seh
