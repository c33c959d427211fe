// The page at 0x7ffe0000. Windows' kernel writes its clocks, and here a thread has to.
#pragma once

#include "windows/runtime.h"

namespace dlgraft::win32 {

// With the clocks as they stand. It does nothing the second time, or where the address is taken.
void map_shared_data();
// After a sleep, for a DLL that is not known to read them.
void catch_up_shared_clocks();
// The clocks run while any result lasts.
Result<std::unique_ptr<windows::Registration>> run_shared_clocks();

}  // namespace dlgraft::win32
