// In place of arena.cpp, where each block has to be seen: under a sanitizer, and in the tests that fail allocations in
// turn and count what is left over.
#include <cstdlib>

#include "base/arena.h"

namespace dlgraft::arena {

void* allocate(size_t size) {
  void* const block = std::malloc(std::max(size, alignment));
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void release(void* block, size_t /*size*/) noexcept { std::free(block); }

}  // namespace dlgraft::arena
