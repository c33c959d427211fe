// This process, the only one that a DLL can have a handle to.
#pragma once

#include "win32/kernel32/handles.h"

namespace dlgraft::win32 {

std::shared_ptr<KernelObject> process_object();
// Sets the last error if it is not.
inline bool is_this_process(HANDLE handle) { return object_of(handle, ObjectKind::process) != nullptr; }

// It returns only if `process` is not this one.
BOOL terminate_process(HANDLE process, UINT exit_code);

}  // namespace dlgraft::win32
