// Obstacks, and what glibc's allocator offers beyond malloc.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/glibc_abi.h"
#include "bridge/glibc_on_musl/printing.h"

namespace dlgraft::bridge::from_glibc {

using glibc::Obstack;
using glibc::ObstackChunk;

using FailureHandler = void (*)();
BRIDGED_VARIABLE(int, obstack_exit_failure) = 1;
BRIDGED_VARIABLE(FailureHandler, obstack_alloc_failed_handler) = [] {
  os::write_to_stderr("memory exhausted\n");
  exit(bridged_obstack_exit_failure);
};

namespace {

char* contents_of(const Obstack& stack, ObstackChunk* chunk) {
  return pointer_to<char>(align_up(address_of(chunk + 1), static_cast<uint64_t>(stack.alignment_mask) + 1));
}

void free_chunk(const Obstack& stack, ObstackChunk* chunk) {
  const Address function = address_of(stack.free);
  stack.has_context ? pointer_to<void(void*, void*)>(function)(stack.context, chunk)
                    : pointer_to<void(void*)>(function)(chunk);
}

// The growing object moves there.
void add_chunk(Obstack& stack, long size) {
  const Address function = address_of(stack.allocate);
  auto* const chunk = stack.has_context ? pointer_to<ObstackChunk*(void*, long)>(function)(stack.context, size)
                                        : pointer_to<ObstackChunk*(long)>(function)(size);
  if (chunk == nullptr) return bridged_obstack_alloc_failed_handler(), abort();
  *chunk = {reinterpret_cast<char*>(chunk) + size, stack.chunk};
  char* const base = contents_of(stack, chunk);
  stack.next_free = std::copy(stack.object_base, stack.next_free, base);
  if (stack.chunk != nullptr && !stack.may_hold_empty_object && stack.object_base == contents_of(stack, stack.chunk)) {
    chunk->previous = stack.chunk->previous;
    free_chunk(stack, stack.chunk);
  }
  stack.chunk = chunk;
  stack.chunk_limit = chunk->limit;
  stack.object_base = base;
  stack.may_hold_empty_object = 0;
}

int begin_obstack(Obstack& stack, int size, int alignment, void* allocate, void* free, bool has_context,
                  void* context) {
  constexpr int usual_size = 4064;
  stack = {};
  stack.chunk_size = size != 0 ? size : usual_size;
  stack.alignment_mask = (alignment != 0 ? alignment : static_cast<int>(alignof(max_align_t))) - 1;
  stack.allocate = allocate;
  stack.free = free;
  stack.has_context = has_context;
  stack.context = context;
  add_chunk(stack, stack.chunk_size);
  return 1;
}

}  // namespace

BRIDGED(int, _obstack_begin, (Obstack * stack, int size, int alignment, void* allocate, void* free)) {
  return begin_obstack(*stack, size, alignment, allocate, free, false, nullptr);
}
BRIDGED(int, _obstack_begin_1, (Obstack * stack, int size, int alignment, void* allocate, void* free, void* context)) {
  return begin_obstack(*stack, size, alignment, allocate, free, true, context);
}

BRIDGED(void, _obstack_newchunk, (Obstack * stack, int more)) {
  const long used = stack->next_free - stack->object_base;
  add_chunk(*stack, std::max(stack->chunk_size, used + more + used / 8 + stack->alignment_mask + 100));
}

BRIDGED(void, obstack_free, (Obstack * stack, void* object)) {
  const auto holds = [&](const ObstackChunk* chunk) { return object > chunk && object <= chunk->limit; };
  while (stack->chunk != nullptr && !holds(stack->chunk)) {
    free_chunk(*stack, std::exchange(stack->chunk, stack->chunk->previous));
    stack->may_hold_empty_object = 1;
  }
  if (stack->chunk == nullptr && object != nullptr) abort();
  stack->object_base = stack->next_free = static_cast<char*>(object);
  if (stack->chunk != nullptr) stack->chunk_limit = stack->chunk->limit;
}
BRIDGE_ALIAS(_obstack_free, obstack_free)

BRIDGED(int, _obstack_memory_used, (const Obstack* stack)) {
  uint64_t size = 0;
  for (const ObstackChunk* chunk = stack->chunk; chunk != nullptr; chunk = chunk->previous) {
    size += address_of(chunk->limit) - address_of(chunk);
  }
  return static_cast<int>(size);
}

BRIDGED(int, __obstack_vprintf_chk, (Obstack * stack, int level, const char* format, va_list arguments)) {
  char* printed = nullptr;
  const int length = print_to_heap(&printed, level, format, arguments);
  if (length < 0) return length;
  const Block<char> text(printed);
  if (stack->chunk_limit - stack->next_free < length) bridged__obstack_newchunk(stack, length);
  stack->next_free = std::copy_n(printed, length, stack->next_free);
  return length;
}
BRIDGED(int, __obstack_printf_chk, (Obstack * stack, int level, const char* format, ...)) {
  BRIDGE_ARGUMENTS(format);
  return bridged___obstack_vprintf_chk(stack, level, format, arguments);
}
BRIDGED(int, obstack_vprintf, (Obstack * stack, const char* format, va_list arguments)) {
  return bridged___obstack_vprintf_chk(stack, 0, format, arguments);
}
BRIDGED(int, obstack_printf, (Obstack * stack, const char* format, ...)) {
  BRIDGE_ARGUMENTS(format);
  return bridged_obstack_vprintf(stack, format, arguments);
}

// ---- These are about glibc's own heap. As in a program that has replaced malloc, there is nothing in it. ----

template <typename Count>
struct HeapCounts {
  Count counts[10];
};
BRIDGED(HeapCounts<int>, mallinfo, ()) { return {}; }
BRIDGED(HeapCounts<size_t>, mallinfo2, ()) { return {}; }
// Zero says that nothing was given back, and that the setting was not made.
BRIDGED(int, malloc_trim, (size_t)) { return 0; }
BRIDGED(int, mallopt, (int, int)) { return 0; }

// A size of zero frees the block.
BRIDGED(void*, realloc, (void* block, size_t size)) {
  return block != nullptr && size == 0 ? (free(block), nullptr) : realloc(block, size);
}
BRIDGED(void*, reallocarray, (void* block, size_t count, size_t size)) {
  return __builtin_mul_overflow(count, size, &size) ? failing(ENOMEM, nullptr) : bridged_realloc(block, size);
}
BRIDGED(void*, memalign, (size_t alignment, size_t size)) {
  return alignment <= SIZE_MAX / 2 ? memalign(std::bit_ceil(alignment), size) : failing(EINVAL, nullptr);
}

BRIDGED(void*, pvalloc, (size_t size)) {
  const auto page = static_cast<size_t>(getpagesize());
  return size > SIZE_MAX - page ? failing(ENOMEM, nullptr) : memalign(page, align_up(size, page));
}

}  // namespace dlgraft::bridge::from_glibc
