// In the shared libraries, whose C++ runtime is a hidden copy of their own, every `new` comes from the arena. So no
// load calls the host's malloc under the loader's lock, even to word an error.
#include <new>

#include "base/arena.h"

// libstdc++'s other forms call these. Its declarations make them visible; the version script hides them.
void* operator new(size_t size) { return dlgraft::arena::allocate_aligned(size, 1); }

void operator delete(void* block) noexcept {
  if (block != nullptr) dlgraft::arena::release_aligned(static_cast<std::byte*>(block));
}

void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }
