// malloc and its family. A block is the host's own, so either side may free what the other allocated.
#include "win32/crt/heap.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <unordered_set>

#include "base/units.h"
#include "platform/platform.h"
#include "win32/crt/callbacks.h"
#include "win32/crt/exports.h"
#include "win32/seh/standard_exceptions.h"
#include "win32/thread.h"

namespace dlgraft::win32::crt {
namespace {

using NewHandler = int(WINAPI*)(size_t size);

constinit std::atomic<NewHandler> new_handler{nullptr};
constinit std::atomic<int> malloc_calls_new_handler{0};

// Some of the host's allocators align small blocks less than Windows' 16 bytes.
constexpr size_t least_size = 16;

// Whether the handler has freed some memory.
int call_new_handler(size_t size) {
  const NewHandler handler = new_handler;
  return is_still_loaded(handler) && call_dll(handler, size) != 0;
}

template <typename Attempt>
void* keep_trying(size_t size, Attempt attempt) {
  if (size > PTRDIFF_MAX) return failed(Errno::no_memory, nullptr);
  do {
    if (void* block = attempt(std::max(size, least_size))) return block;
  } while (malloc_calls_new_handler != 0 && call_new_handler(size) != 0);
  return failed(Errno::no_memory, nullptr);
}

size_t product_or_too_much(size_t count, size_t size) {
  size_t product = 0;
  return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

struct FreedBlocks {
  std::unordered_set<void*> blocks;
  bool takes_more = true;
};
constinit thread_local FreedBlocks* put_off = nullptr;

// A block that waits may be freed again: libstdc++ destroys a thread's variables from both places.
[[gnu::cold, gnu::noinline]] bool is_put_off(void* block) {
  if (put_off->takes_more) put_off->blocks.insert(block);
  return put_off->blocks.contains(block);
}

[[gnu::cold, gnu::noinline]] void cancel_release(void* block) { put_off->blocks.erase(block); }

void release(void* block) {
  if (put_off == nullptr || !is_put_off(block)) std::free(block);
}

void* allocate_zeroed(size_t count, size_t size) {
  return keep_trying(product_or_too_much(count, size), [](size_t bytes) { return std::calloc(1, bytes); });
}

void* reallocate(void* block, size_t size) {
  if (put_off != nullptr) cancel_release(block);
  if (block != nullptr && size == 0) {
    release(block);
    return nullptr;
  }
  return keep_trying(size, [&](size_t bytes) { return std::realloc(block, bytes); });
}

size_t size_of_block(void* block) { return block == nullptr ? rejected(SIZE_MAX) : malloc_usable_size(block); }

// The host does not record the size that was asked for. So this keeps the slack of its blocks zero, and a block that
// only ever passes through it gains nothing but zeros.
void* reallocate_zeroed(void* block, size_t count, size_t size) {
  const size_t wanted = product_or_too_much(count, size);
  const size_t kept = block == nullptr ? 0 : std::min(size_of_block(block), wanted);
  auto* moved = static_cast<std::byte*>(reallocate(block, wanted));
  if (moved != nullptr) std::memset(moved + kept, 0, size_of_block(moved) - kept);
  return moved;
}

// Lies just before an aligned block, and need not be aligned itself.
struct AlignedHeader {
  void* start;
  size_t size;
};

AlignedHeader header_of(const void* block) {
  AlignedHeader header;
  std::memcpy(&header, static_cast<const std::byte*>(block) - sizeof header, sizeof header);
  return header;
}

void* allocate_aligned_at(size_t size, size_t alignment, size_t offset) {
  if (!is_power_of_two(alignment) || (offset != 0 && offset >= size)) return rejected(nullptr);
  alignment = std::max(alignment, sizeof(void*));
  size_t total = 0;
  if (__builtin_add_overflow(size, alignment + sizeof(AlignedHeader), &total)) return failed(Errno::no_memory, nullptr);
  const AlignedHeader header{allocate(total), size};
  if (header.start == nullptr) return nullptr;
  const Address block = align_up(address_of(header.start) + sizeof header + offset, alignment) - offset;
  std::memcpy(pointer_to(block - sizeof header), &header, sizeof header);
  return pointer_to(block);
}

void release_aligned(void* block) {
  if (block != nullptr) release(header_of(block).start);
}

void* reallocate_aligned_at(void* block, size_t size, size_t alignment, size_t offset) {
  if (block == nullptr) return allocate_aligned_at(size, alignment, offset);
  void* moved = nullptr;
  if (size != 0) {
    moved = allocate_aligned_at(size, alignment, offset);
    if (moved == nullptr) return nullptr;
    std::memcpy(moved, block, std::min(size, header_of(block).size));
  }
  release_aligned(block);
  return moved;
}

void* reallocate_aligned_zeroed_at(void* block, size_t count, size_t size, size_t alignment, size_t offset) {
  const size_t wanted = product_or_too_much(count, size);
  const size_t kept = block == nullptr ? 0 : std::min(header_of(block).size, wanted);
  auto* moved = static_cast<std::byte*>(reallocate_aligned_at(block, wanted, alignment, offset));
  if (moved != nullptr) std::memset(moved + kept, 0, wanted - kept);
  return moved;
}

void* operator_new(size_t size) {
  void* block = allocate(size);
  while (block == nullptr && call_new_handler(size) != 0) block = allocate(size);
  if (block == nullptr) seh::throw_standard(seh::StandardException::bad_alloc, "bad allocation");
  return block;
}

NewHandler set_new_handler(NewHandler handler) { return new_handler.exchange(handler); }
int set_new_mode(int mode) { return mode == 0 || mode == 1 ? malloc_calls_new_handler.exchange(mode) : rejected(-1); }

}  // namespace

void* allocate(size_t size) {
  return keep_trying(size, [](size_t bytes) { return std::malloc(bytes); });
}

void with_frees_put_off(FunctionRef<void()> first, FunctionRef<void()> second) {
  FreedBlocks freed;
  FreedBlocks* const outer = std::exchange(put_off, &freed);
  first();
  freed.takes_more = false;
  second();
  put_off = outer;
  for (void* block : freed.blocks) std::free(block);
}

CRT_EXPORT(malloc, allocate);
CRT_EXPORT(calloc, allocate_zeroed);
CRT_EXPORT(realloc, reallocate);
CRT_EXPORT(free, release);
CRT_EXPORT(_malloc_base, allocate);
CRT_EXPORT(_calloc_base, allocate_zeroed);
CRT_EXPORT(_realloc_base, reallocate);
CRT_EXPORT(_free_base, release);
WIN32_EXPORT_AS(msvcrt, _malloc_crt, allocate);
WIN32_EXPORT_AS(msvcrt, _calloc_crt, allocate_zeroed);
WIN32_EXPORT_AS(msvcrt, _realloc_crt, reallocate);
WIN32_EXPORT_FROM_KERNEL32(crt, _get_heap_handle, GetProcessHeap);
CRT_EXPORT(_recalloc, reallocate_zeroed);
CRT_EXPORT(_msize, size_of_block);

WIN32_EXPORT(crt, void*, _expand, (void* block, size_t size)) {
  if (block == nullptr) return rejected(nullptr);
  return size <= size_of_block(block) ? block : failed(Errno::no_memory, nullptr);
}

WIN32_EXPORT(crt, int, _heapmin, ()) {
  platform::trim_heap();
  return 0;
}

CRT_EXPORT(_aligned_offset_malloc, allocate_aligned_at);
CRT_EXPORT(_aligned_offset_realloc, reallocate_aligned_at);
CRT_EXPORT(_aligned_offset_recalloc, reallocate_aligned_zeroed_at);
CRT_EXPORT(_aligned_free, release_aligned);

WIN32_EXPORT(crt, void*, _aligned_malloc, (size_t size, size_t alignment)) {
  return allocate_aligned_at(size, alignment, 0);
}

WIN32_EXPORT(crt, void*, _aligned_realloc, (void* block, size_t size, size_t alignment)) {
  return reallocate_aligned_at(block, size, alignment, 0);
}

WIN32_EXPORT(crt, void*, _aligned_recalloc, (void* block, size_t count, size_t size, size_t alignment)) {
  return reallocate_aligned_zeroed_at(block, count, size, alignment, 0);
}

WIN32_EXPORT(crt, size_t, _aligned_msize, (void* block)) {
  return block == nullptr ? rejected(SIZE_MAX) : header_of(block).size;
}

CRT_EXPORT(_callnewh, call_new_handler);
CRT_EXPORT(_set_new_handler, set_new_handler);
CRT_EXPORT(_set_new_mode, set_new_mode);
WIN32_EXPORT(crt, NewHandler, _query_new_handler, ()) { return new_handler; }
WIN32_EXPORT(crt, int, _query_new_mode, ()) { return malloc_calls_new_handler; }

WIN32_EXPORT_DECORATED(msvcrt, "??2@YAPEAX_K@Z", operator_new, operator_new);
WIN32_EXPORT_DECORATED(msvcrt, "??_U@YAPEAX_K@Z", operator_new_array, operator_new);
WIN32_EXPORT_DECORATED(msvcrt, "??3@YAXPEAX@Z", operator_delete, release);
WIN32_EXPORT_DECORATED(msvcrt, "??_V@YAXPEAX@Z", operator_delete_array, release);
WIN32_EXPORT_DECORATED(msvcrt, "?_set_new_handler@@YAP6AH_K@ZP6AH0@Z@Z", set_new_handler, set_new_handler);
WIN32_EXPORT_DECORATED(msvcrt, "?_set_new_mode@@YAHH@Z", set_new_mode, set_new_mode);

}  // namespace dlgraft::win32::crt
