// The handlers that belong to no frame. They serve the exceptions of every DLL in the process.
#pragma once

#include "win32/seh/records.h"

namespace dlgraft::win32::seh {

// True if one of them wants execution to go on.
bool call_vectored_handlers(ExceptionPointers& pointers);
void call_continue_handlers(ExceptionPointers& pointers);
// What SetUnhandledExceptionFilter has set. Without one, continue_search.
LONG call_top_level_filter(ExceptionPointers& pointers);

}  // namespace dlgraft::win32::seh
