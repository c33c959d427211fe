#include "runtime/thunk_blocks.h"

#include "arch/native.h"

namespace dlgraft::runtime {

Result<os::Mapping> map_thunk_block(bool /*may_use_memfd*/) {
  const size_t size = arch::thunk_block_size();
  DLGRAFT_TRY_ASSIGN(os::Mapping block, os::Mapping::anonymous(2 * size, os::read_write));
  std::memcpy(block.data(), dlgraft_arch_thunk_block, size);
  DLGRAFT_TRY(os::protect(block.range().first(size), os::read_execute));
  return block;
}

}  // namespace dlgraft::runtime
