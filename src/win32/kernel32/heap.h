// Heaps, over malloc. A block of the process heap is a block of malloc's, so that the C runtime's free() takes it and
// the other way round, as on Windows.
#pragma once

#include <string_view>

#include "win32/types.h"

namespace dlgraft::win32 {

inline constexpr DWORD HEAP_ZERO_MEMORY = 0x8, HEAP_REALLOC_IN_PLACE_ONLY = 0x10;

// A handle to a heap is its address.
class Heap;
Heap* process_heap();

// HeapAlloc, HeapReAlloc, HeapFree and HeapSize. Every block is aligned to 16 bytes.
void* heap_allocate(Heap* heap, DWORD flags, SIZE_T size);
void* heap_resize(Heap* heap, DWORD flags, void* block, SIZE_T size);
BOOL heap_free(Heap* heap, DWORD flags, void* block);
SIZE_T heap_block_size(Heap* heap, DWORD flags, void* block);

// A block that LocalFree takes. Null, with the last error set, if there is no memory.
void* allocate_local(size_t size, bool zeroed);

// The text and a terminator, in such a block.
template <typename Char>
Char* local_copy(std::basic_string_view<Char> text) {
  auto* copy = static_cast<Char*>(allocate_local((text.size() + 1) * sizeof(Char), true));
  if (copy != nullptr) text.copy(copy, text.size());
  return copy;
}

}  // namespace dlgraft::win32
