// Further thunks, a block at a time: a copy of dlgraft_arch_thunk_block, and right after it as much memory for the
// data.
#pragma once

#include "os/memory.h"

namespace dlgraft::runtime {

// Where the system forbids generated code, the block is mapped again from dlgraft's own file.
Result<os::Mapping> map_thunk_block(bool may_use_memfd);

}  // namespace dlgraft::runtime
