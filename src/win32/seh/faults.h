// Hardware faults in DLLs as structured exceptions.
#pragma once

#include "base/result.h"

namespace dlgraft::win32::seh {

// Installs or removes the signal handlers.
Result<void> translate_faults(bool enabled);

// From now on threads may run on stacks that have no room for a signal.
void expect_small_stacks();

// After that, and while faults are translated, gives the calling thread stacks on which signals can be handled.
void prepare_thread_for_faults();

// Execution is about to go on at this stack pointer.
void notice_resumption(uint64_t stack_pointer);

}  // namespace dlgraft::win32::seh
