// Heaps, over malloc. A block of the process heap is a block of malloc's, so that the C runtime's free() takes it and
// the other way round, as on Windows.
#include "win32/kernel32/heap.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <unordered_set>

#include "base/units.h"
#include "os/thread.h"
#include "platform/platform.h"
#include "win32/arch/windows_status.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/seh/dispatch.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD HEAP_GENERATE_EXCEPTIONS = 0x4, HEAP_ZERO_MEMORY = 0x8, HEAP_REALLOC_IN_PLACE_ONLY = 0x10,
                HEAP_CREATE_ENABLE_EXECUTE = 0x40000;
constexpr UINT LMEM_MOVEABLE = 0x2, LMEM_ZEROINIT = 0x40, LMEM_MODIFY = 0x80;
constexpr SIZE_T no_size = SIZE_MAX;

// HeapSize is exact and malloc rounds up, so the size is kept in the last word of the block. It is mixed with the
// block's address, which tells it from whatever lies there in a block that came straight from malloc.
namespace block {

constexpr size_t note_size = sizeof(size_t);
constexpr size_t largest = PTRDIFF_MAX - note_size;

size_t room_in(void* block) { return malloc_usable_size(block) - note_size; }
size_t mask_of(void* block) { return address_of(block).value * 0x9e3779b97f4a7c15 | size_t{1} << 63; }

void* with_size(void* block, size_t size) {
  const size_t note = size ^ mask_of(block);
  if (block != nullptr) std::memcpy(static_cast<std::byte*>(block) + room_in(block), &note, note_size);
  return block;
}

std::optional<size_t> noted_size(void* block) {
  if (malloc_usable_size(block) < note_size) return std::nullopt;
  size_t note = 0;
  std::memcpy(&note, static_cast<std::byte*>(block) + room_in(block), note_size);
  const size_t size = note ^ mask_of(block);
  return size <= room_in(block) ? std::optional(size) : std::nullopt;
}

size_t size_of(void* block) { return noted_size(block).value_or(malloc_usable_size(block)); }

// A later block at the same address must not inherit it.
void erase_note(void* block) {
  if (noted_size(block)) explicit_bzero(static_cast<std::byte*>(block) + room_in(block), note_size);
}

void* allocate(size_t size, bool zeroed) {
  if (size > largest) return nullptr;
  return with_size(zeroed ? std::calloc(1, size + note_size) : std::malloc(size + note_size), size);
}

void release(void* block) {
  erase_note(block);
  std::free(block);
}

void* resize(void* block, size_t size, bool zeroed, bool in_place) {
  if (size > largest || (in_place && size + note_size > malloc_usable_size(block))) return nullptr;
  const size_t old_size = size_of(block);
  const bool had_note = noted_size(block).has_value();
  erase_note(block);
  auto* resized = static_cast<std::byte*>(in_place ? block : std::realloc(block, size + note_size));
  if (resized == nullptr && had_note) with_size(block, old_size);
  if (resized != nullptr && zeroed && size > old_size) std::memset(resized + old_size, 0, size - old_size);
  return with_size(resized, size);
}

}  // namespace block

// A handle to a heap is its address.
class Heap : Pinned {
 public:
  constexpr Heap() = default;
  Heap(DWORD flags, size_t limit) : flags_(flags), limit_(limit != 0 ? limit : SIZE_MAX), blocks_(new Blocks) {}
  ~Heap() {
    if (!blocks_) return;
    for (void* block : *blocks_) block::release(block);
  }

  os::RecursiveMutex mutex;

  bool raises(DWORD flags) const { return ((flags | flags_) & HEAP_GENERATE_EXCEPTIONS) != 0; }

  void* allocate(size_t size, bool zeroed) {
    if (!blocks_) return block::allocate(size, zeroed);
    const os::Locked locked(mutex);
    return size <= limit_ - used_ ? remember(block::allocate(size, zeroed)) : nullptr;
  }

  void* resize(void* block, size_t size, bool zeroed, bool in_place) {
    if (!blocks_) return block::resize(block, size, zeroed, in_place);
    const os::Locked locked(mutex);
    if (!forget(block)) return nullptr;
    void* resized = size <= limit_ - used_ ? block::resize(block, size, zeroed, in_place) : nullptr;
    remember(resized != nullptr ? resized : block);
    return resized;
  }

  bool release(void* block) {
    if (blocks_) {
      const os::Locked locked(mutex);
      if (!forget(block)) return false;
    }
    block::release(block);
    return true;
  }

  // The process heap keeps no list, and takes the caller's word.
  bool holds(void* block) {
    if (!blocks_) return block != nullptr;
    const os::Locked locked(mutex);
    return blocks_->contains(block);
  }

  // It finds the overruns that reach the end of a block. Null asks about every block that is listed.
  bool is_intact(void* asked) {
    if (asked != nullptr) return holds(asked) && (!blocks_ || block::noted_size(asked));
    const os::Locked locked(mutex);
    return !blocks_ ||
           std::all_of(blocks_->begin(), blocks_->end(), [](void* each) { return block::noted_size(each); });
  }

 private:
  using Blocks = std::unordered_set<void*>;

  void* remember(void* block) {
    if (block == nullptr) return nullptr;
    blocks_->insert(block);
    used_ += block::size_of(block);
    return block;
  }

  bool forget(void* block) {
    if (blocks_->erase(block) == 0) return false;
    used_ -= std::min(used_, block::size_of(block));
    return true;
  }

  DWORD flags_ = 0;
  size_t limit_ = SIZE_MAX;
  size_t used_ = 0;
  std::unique_ptr<Blocks> blocks_;  // null in the process heap
};

Heap* process_heap() {
  static Immortal<Heap> heap;
  return &*heap;
}

// HeapAlloc and HeapReAlloc leave the last error alone.
void* reported(void* block, const Heap& heap, DWORD flags) {
  if (block == nullptr && heap.raises(flags)) seh::raise_status(arch::status::NO_MEMORY);
  return block;
}

// The Local and Global functions are the same. No block moves by itself, so a handle is the block's address.
void* local_alloc(UINT flags, SIZE_T size) { return allocate_local(size, flags & LMEM_ZEROINIT); }
void* local_address(void* block) { return block; }
SIZE_T local_size(void* block) {
  return block != nullptr ? block::size_of(block) : failure(ERROR_INVALID_HANDLE, SIZE_T{0});
}
BOOL local_unlock() { return failure(ERROR_SUCCESS); }

void* local_resize(void* block, SIZE_T size, UINT flags) {
  if (block == nullptr) return failure(ERROR_INVALID_HANDLE);
  if (flags & LMEM_MODIFY) return block;
  void* resized = block::resize(block, size, flags & LMEM_ZEROINIT, !(flags & LMEM_MOVEABLE));
  return resized != nullptr ? resized : failure<void*>(ERROR_NOT_ENOUGH_MEMORY);
}

void* local_free(void* block) {
  block::release(block);
  return nullptr;
}

}  // namespace

void* allocate_local(size_t size, bool zeroed) {
  void* allocated = block::allocate(size, zeroed);
  return allocated != nullptr ? allocated : failure<void*>(ERROR_NOT_ENOUGH_MEMORY);
}

WIN32_EXPORT_AS(kernel32, GetProcessHeap, process_heap);

WIN32_EXPORT(kernel32, Heap*, HeapCreate, (DWORD flags, SIZE_T /*initial_size*/, SIZE_T limit)) {
  if (flags & HEAP_CREATE_ENABLE_EXECUTE) return failure(ERROR_NOT_SUPPORTED);
  return new Heap(flags, align_up(limit, 0x1000));
}

WIN32_EXPORT(kernel32, BOOL, HeapDestroy, (Heap * heap)) {
  if (heap == nullptr || heap == process_heap()) return failure(ERROR_INVALID_HANDLE);
  delete heap;
  return TRUE;
}

WIN32_EXPORT(kernel32, void*, HeapAlloc, (Heap * heap, DWORD flags, SIZE_T size)) {
  return heap != nullptr ? reported(heap->allocate(size, flags & HEAP_ZERO_MEMORY), *heap, flags) : nullptr;
}

WIN32_EXPORT(kernel32, void*, HeapReAlloc, (Heap * heap, DWORD flags, void* block, SIZE_T size)) {
  if (heap == nullptr || block == nullptr) return nullptr;
  return reported(heap->resize(block, size, flags & HEAP_ZERO_MEMORY, flags & HEAP_REALLOC_IN_PLACE_ONLY), *heap,
                  flags);
}

WIN32_EXPORT(kernel32, BOOL, HeapFree, (Heap * heap, DWORD /*flags*/, void* block)) {
  return block == nullptr || (heap != nullptr && heap->release(block)) ? TRUE : failure(ERROR_INVALID_PARAMETER, FALSE);
}

WIN32_EXPORT(kernel32, SIZE_T, HeapSize, (Heap * heap, DWORD /*flags*/, void* block)) {
  return heap != nullptr && heap->holds(block) ? block::size_of(block) : no_size;
}

WIN32_EXPORT_AS(kernel32, RtlAllocateHeap, api_HeapAlloc);
WIN32_EXPORT_AS(kernel32, RtlReAllocateHeap, api_HeapReAlloc);
WIN32_EXPORT_AS(kernel32, RtlFreeHeap, api_HeapFree);
WIN32_EXPORT_AS(kernel32, RtlSizeHeap, api_HeapSize);

WIN32_EXPORT(kernel32, BOOL, HeapValidate, (Heap * heap, DWORD /*flags*/, void* block)) {
  return heap != nullptr && heap->is_intact(block);
}

// The heap keeps no free block of its own, which zero without an error says.
WIN32_EXPORT(kernel32, SIZE_T, HeapCompact, ()) {
  platform::trim_heap();
  return failure(ERROR_SUCCESS);
}

WIN32_EXPORT(kernel32, BOOL, HeapLock, (Heap * heap)) {
  if (heap == nullptr || heap == process_heap()) return failure(ERROR_NOT_SUPPORTED);
  heap->mutex.lock();
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, HeapUnlock, (Heap * heap)) {
  if (heap == nullptr || heap == process_heap()) return failure(ERROR_NOT_SUPPORTED);
  heap->mutex.unlock();
  return TRUE;
}

// malloc keeps small blocks by size, and ends the process when it finds damage, which is all that can be asked for.
WIN32_EXPORT(kernel32, BOOL, HeapSetInformation, (Heap* /*heap*/, DWORD kind)) {
  constexpr DWORD HeapEnableTerminationOnCorruption = 1;
  return kind <= HeapEnableTerminationOnCorruption ? TRUE : failure(ERROR_INVALID_PARAMETER, FALSE);
}

WIN32_EXPORT(kernel32, BOOL, HeapQueryInformation,
             (Heap* /*heap*/, DWORD kind, ULONG* value, SIZE_T size, SIZE_T* needed)) {
  if (kind != 0) return failure(ERROR_INVALID_PARAMETER);
  store_if_wanted(needed, sizeof *value);
  if (size < sizeof *value) return failure(ERROR_INSUFFICIENT_BUFFER);
  constexpr ULONG low_fragmentation = 2;
  *value = low_fragmentation;
  return TRUE;
}

WIN32_EXPORT_AS(kernel32, LocalAlloc, local_alloc);
WIN32_EXPORT_AS(kernel32, LocalReAlloc, local_resize);
WIN32_EXPORT_AS(kernel32, LocalFree, local_free);
WIN32_EXPORT_AS(kernel32, LocalSize, local_size);
WIN32_EXPORT_AS(kernel32, LocalLock, local_address);
WIN32_EXPORT_AS(kernel32, LocalHandle, local_address);
WIN32_EXPORT_AS(kernel32, LocalUnlock, local_unlock);
WIN32_EXPORT_AS(kernel32, GlobalAlloc, local_alloc);
WIN32_EXPORT_AS(kernel32, GlobalReAlloc, local_resize);
WIN32_EXPORT_AS(kernel32, GlobalFree, local_free);
WIN32_EXPORT_AS(kernel32, GlobalSize, local_size);
WIN32_EXPORT_AS(kernel32, GlobalLock, local_address);
WIN32_EXPORT_AS(kernel32, GlobalHandle, local_address);
WIN32_EXPORT_AS(kernel32, GlobalUnlock, local_unlock);

}  // namespace dlgraft::win32
