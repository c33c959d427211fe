// What the system knows of a thread.
#pragma once

#include <cstdint>

#include "base/units.h"
#include "os/thread.h"

namespace dlgraft::os {

uint32_t kernel_thread_id();
// For the first thread of a process: false in a child that another thread forked.
bool is_in_this_process(ThreadId thread);

struct StackRange {
  Address low;  // as far as it may grow
  Address high;
};
// The whole address space if the system does not say.
StackRange stack_range();

}  // namespace dlgraft::os
