// What the system knows of a thread.
#pragma once

#include <cstdint>

#include "base/units.h"
#include "os/thread.h"

namespace dlgraft::os {

uint32_t kernel_thread_id();

struct StackRange {
  Address low;  // as far as it may grow
  Address high;
};
// The whole address space if the system does not say.
StackRange stack_range();

}  // namespace dlgraft::os
