// In place of arena.cpp, where each block has to be seen: under a sanitizer, and in the tests that fail allocations in
// turn and count what is left over.
#include "base/arena.h"

namespace dlgraft::arena {

void* allocate(size_t size) { return std::allocator<std::byte>().allocate(size); }

void release(void* block, size_t size) noexcept {
  std::allocator<std::byte>().deallocate(static_cast<std::byte*>(block), size);
}

}  // namespace dlgraft::arena
