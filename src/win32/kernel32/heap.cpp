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

constexpr DWORD HEAP_GENERATE_EXCEPTIONS = 0x4, HEAP_CREATE_ENABLE_EXECUTE = 0x40000;
constexpr SIZE_T no_size = SIZE_MAX;

// HeapSize is exact and malloc rounds up, so the size is kept in the last word of the block. It is mixed with the
// block's address, which tells it from whatever lies there in a block that came straight from malloc.
namespace block {

constexpr size_t note_size = sizeof(size_t);
constexpr size_t largest = PTRDIFF_MAX - note_size;

// Some allocators align a block of 8 bytes only to 8.
size_t with_note(size_t size) { return std::max<size_t>(size, 1) + note_size; }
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
  return with_size(zeroed ? std::calloc(1, with_note(size)) : std::malloc(with_note(size)), size);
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
  auto* resized = static_cast<std::byte*>(in_place ? block : std::realloc(block, with_note(size)));
  if (resized == nullptr && had_note) with_size(block, old_size);
  if (resized != nullptr && zeroed && size > old_size) std::memset(resized + old_size, 0, size - old_size);
  return with_size(resized, size);
}

}  // namespace block

}  // namespace

class Heap : Pinned {
 public:
  constexpr Heap() = default;
  Heap(DWORD flags, size_t limit) : flags_(flags), limit_(limit != 0 ? limit : SIZE_MAX), blocks_(new Blocks) {}
  ~Heap() {
    if (!blocks_) return;
    for (void* block : *blocks_) block::release(block);
  }

  // HeapLock and HeapUnlock.
  void hold() {
    mutex_.lock();
    ++holds_;
  }

  bool let_go() {
    if (!mutex_.is_held_by_caller()) return false;
    --holds_;
    mutex_.unlock();
    return true;
  }

  void* reported(void* block, DWORD flags) const {
    if (block == nullptr && ((flags | flags_) & HEAP_GENERATE_EXCEPTIONS)) seh::raise_status(arch::status::NO_MEMORY);
    return block;
  }

  void* allocate(size_t size, bool zeroed) {
    wait_while_held();
    if (!blocks_) return block::allocate(size, zeroed);
    const os::Locked locked(mutex_);
    return size <= limit_ - used_ ? remember(block::allocate(size, zeroed)) : nullptr;
  }

  void* resize(void* block, size_t size, bool zeroed, bool in_place) {
    wait_while_held();
    if (!blocks_) return block::resize(block, size, zeroed, in_place);
    const os::Locked locked(mutex_);
    if (!forget(block)) return nullptr;
    void* resized = size <= limit_ - used_ ? block::resize(block, size, zeroed, in_place) : nullptr;
    remember(resized != nullptr ? resized : block);
    return resized;
  }

  bool release(void* block) {
    wait_while_held();
    if (blocks_) {
      const os::Locked locked(mutex_);
      if (!forget(block)) return false;
    }
    block::release(block);
    return true;
  }

  // The process heap keeps no list, and takes the caller's word.
  bool holds(void* block) {
    if (!blocks_) return block != nullptr;
    const os::Locked locked(mutex_);
    return blocks_->contains(block);
  }

  // It finds the overruns that reach the end of a block. Null asks about every block that is listed.
  bool is_intact(void* asked) {
    if (asked != nullptr) return holds(asked) && (!blocks_ || block::noted_size(asked));
    const os::Locked locked(mutex_);
    return !blocks_ ||
           std::all_of(blocks_->begin(), blocks_->end(), [](void* each) { return block::noted_size(each); });
  }

 private:
  using Blocks = std::unordered_set<void*>;

  // malloc needs no lock of ours, so the process heap takes it only while a DLL holds it.
  void wait_while_held() {
    if (holds_.load(std::memory_order_relaxed) != 0) const os::Locked locked(mutex_);
  }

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

  os::RecursiveMutex mutex_;
  std::atomic<unsigned> holds_{0};
  DWORD flags_ = 0;
  size_t limit_ = SIZE_MAX;
  size_t used_ = 0;
  std::unique_ptr<Blocks> blocks_;  // null in the process heap
};

Heap* process_heap() {
  static Immortal<Heap> heap;
  return &*heap;
}

// These two leave the last error alone.
void* heap_allocate(Heap* heap, DWORD flags, SIZE_T size) {
  return heap != nullptr ? heap->reported(heap->allocate(size, flags & HEAP_ZERO_MEMORY), flags) : nullptr;
}

void* heap_resize(Heap* heap, DWORD flags, void* block, SIZE_T size) {
  if (heap == nullptr || block == nullptr) return nullptr;
  return heap->reported(heap->resize(block, size, flags & HEAP_ZERO_MEMORY, flags & HEAP_REALLOC_IN_PLACE_ONLY), flags);
}

BOOL heap_free(Heap* heap, DWORD /*flags*/, void* block) {
  return block == nullptr || (heap != nullptr && heap->release(block)) ? TRUE : failure(ERROR_INVALID_PARAMETER, FALSE);
}

SIZE_T heap_block_size(Heap* heap, DWORD /*flags*/, void* block) {
  return heap != nullptr && heap->holds(block) ? block::size_of(block) : no_size;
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

WIN32_EXPORT_AS(kernel32, HeapAlloc, heap_allocate);
WIN32_EXPORT_AS(kernel32, HeapReAlloc, heap_resize);
WIN32_EXPORT_AS(kernel32, HeapFree, heap_free);
WIN32_EXPORT_AS(kernel32, HeapSize, heap_block_size);

WIN32_EXPORT(kernel32, BOOL, HeapValidate, (Heap * heap, DWORD /*flags*/, void* block)) {
  return heap != nullptr && heap->is_intact(block);
}

// The heap keeps no free block of its own, which zero without an error says.
WIN32_EXPORT(kernel32, SIZE_T, HeapCompact, ()) {
  platform::trim_heap();
  return failure(ERROR_SUCCESS);
}

WIN32_EXPORT(kernel32, BOOL, HeapLock, (Heap * heap)) {
  if (heap == nullptr) return failure(ERROR_INVALID_HANDLE);
  heap->hold();
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, HeapUnlock, (Heap * heap)) {
  if (heap == nullptr) return failure(ERROR_INVALID_HANDLE);
  return heap->let_go() ? TRUE : failure(ERROR_NOT_OWNER, FALSE);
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

}  // namespace dlgraft::win32
