// Guarded calls, as frames with a handler of dlgraft's for Windows' own dispatcher.
#pragma once

#include "base/function_ref.h"
#include "base/result.h"

namespace dlgraft::windows {

// An exception that has come through no DLL of dlgraft's is the host's own.
enum class HostsExceptions : bool { pass, are_taken };

Result<void> call_guarded(FunctionRef<void()> body, HostsExceptions hosts);
uint32_t last_guarded_code();

// A line for each frame of a DLL of dlgraft's on the calling thread's stack.
std::string backtrace_from_here();

}  // namespace dlgraft::windows
