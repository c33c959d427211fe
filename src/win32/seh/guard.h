// Calling a DLL from the runtime or the host, when an exception may come out of it.
//
// An exception or a longjmp of a DLL runs no destructor of the ELF frames that it leaves.
#pragma once

#include "base/function_ref.h"
#include "base/result.h"

namespace dlgraft::win32::seh {

// An exception that `body` does not handle unwinds the DLLs' frames, and becomes DLGRAFT_ERROR_EXCEPTION.
Result<void> guarded_call(FunctionRef<void()> body);
// Of the last exception that a guarded call of this thread has returned.
uint32_t last_exception_code();

// Runs `cleanup` if an exception or a longjmp leaves `body`, and not if it returns.
void call_with_cleanup(FunctionRef<void()> body, FunctionRef<void()> cleanup);

class Marker;
// For a stack that cannot be walked as far. Null outside a guarded call.
Marker* innermost_guard();

}  // namespace dlgraft::win32::seh
