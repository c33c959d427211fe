// Functions of the host that a DLL calls.
#pragma once

#include "base/result.h"

namespace dlgraft::win32 {

// `function` as a DLL can safely call it. The same function gives the same pointer, which lasts for ever.
Result<void*> callback_for(void* function);
// For a symbol that the host supplies: the same for a function, and data as it is.
Result<void*> import_from_host(void* address);

}  // namespace dlgraft::win32
