// LocalAlloc and GlobalAlloc, which are nearly the same. The handle of a fixed block is its address.
#include <map>

#include "base/units.h"
#include "os/thread.h"
#include "win32/kernel32/heap.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr UINT MOVEABLE = 0x2, ZEROINIT = 0x40, MODIFY = 0x80, DISCARDED = 0x4000, INVALID_BLOCK = 0x8000;
constexpr DWORD ERROR_DISCARDED = 157;
constexpr UINT most_locks = 255;

// As on Windows, the handle points at the block's address, and its own is 8 past a multiple of 16, unlike a block's.
struct alignas(16) Moveable {
  UINT locks = 0;
  bool discardable = false;
  void* block = nullptr;  // null while it is discarded

  HANDLE handle() { return &block; }
};

struct Moveables {
  os::Mutex mutex;
  std::map<HANDLE, std::unique_ptr<Moveable>> by_handle;
  std::map<void*, Moveable*> by_block;

  static Moveables& get() {
    static Immortal<Moveables> all;
    return *all;
  }

  HANDLE add(void* block, bool discardable) {
    const os::Locked locked(mutex);
    auto moveable = std::make_unique<Moveable>(Moveable{.discardable = discardable});
    set_block(*moveable, block);
    HANDLE handle = moveable->handle();
    by_handle[handle] = std::move(moveable);
    return handle;
  }

  void set_block(Moveable& moveable, void* block) {
    by_block.erase(std::exchange(moveable.block, block));
    if (block != nullptr) by_block[block] = &moveable;
  }
};

bool is_fixed(HANDLE handle) { return handle != nullptr && address_of(handle).value % 16 == 0; }

// Code often passes the address that it has locked, in place of the handle.
HANDLE owning_handle(HANDLE given) {
  const os::Locked locked(Moveables::get().mutex);
  const auto found = Moveables::get().by_block.find(given);
  return found != Moveables::get().by_block.end() ? found->second->handle() : given;
}

template <typename Returned, typename Action>
Returned with_moveable(HANDLE handle, Returned if_invalid, Action action) {
  const os::Locked locked(Moveables::get().mutex);
  const auto found = Moveables::get().by_handle.find(handle);
  return found != Moveables::get().by_handle.end() ? action(*found->second) : failure(ERROR_INVALID_HANDLE, if_invalid);
}

template <bool Global>
constexpr UINT discardable_flags = Global ? 0x100 : 0xf00;

template <bool Global>
HANDLE local_alloc(UINT flags, SIZE_T size) {
  if (!(flags & MOVEABLE)) return allocate_local(size, flags & ZEROINIT);
  void* block = size != 0 ? allocate_local(size, flags & ZEROINIT) : nullptr;
  return block != nullptr || size == 0 ? Moveables::get().add(block, flags & discardable_flags<Global>) : nullptr;
}

void* resized_block(void* block, SIZE_T size, UINT flags, bool may_move) {
  if (block == nullptr) return allocate_local(size, flags & ZEROINIT);
  const DWORD wishes = (flags & ZEROINIT ? HEAP_ZERO_MEMORY : 0) | (may_move ? 0 : HEAP_REALLOC_IN_PLACE_ONLY);
  void* resized = heap_resize(process_heap(), wishes, block, size);
  return resized != nullptr ? resized : failure<void*>(ERROR_NOT_ENOUGH_MEMORY);
}

template <bool Global>
HANDLE local_resize(HANDLE given, SIZE_T size, UINT flags) {
  HANDLE handle = owning_handle(given);
  const bool discardable = flags & discardable_flags<Global>;
  if (is_fixed(handle)) {
    if (!(flags & MODIFY)) return resized_block(handle, size, flags, flags & MOVEABLE);
    return Global && (flags & MOVEABLE) ? Moveables::get().add(handle, discardable) : handle;
  }
  return with_moveable<HANDLE>(handle, nullptr, [&](Moveable& moveable) -> HANDLE {
    if (flags & MODIFY) {
      moveable.discardable = discardable;
    } else if (size == 0) {
      if (!(flags & MOVEABLE) || moveable.locks != 0) return failure(ERROR_INVALID_PARAMETER);
      heap_free(process_heap(), 0, moveable.block);
      Moveables::get().set_block(moveable, nullptr);
    } else {
      void* block = resized_block(moveable.block, size, flags, moveable.locks == 0 || (flags & MOVEABLE));
      if (block == nullptr) return nullptr;
      Moveables::get().set_block(moveable, block);
    }
    return handle;
  });
}

HANDLE local_free(HANDLE given) {
  HANDLE handle = owning_handle(given);
  if (handle == nullptr || is_fixed(handle)) return heap_free(process_heap(), 0, handle) ? nullptr : handle;
  return with_moveable(handle, handle, [&](Moveable& moveable) -> HANDLE {
    heap_free(process_heap(), 0, moveable.block);
    Moveables::get().set_block(moveable, nullptr);
    Moveables::get().by_handle.erase(handle);
    return nullptr;
  });
}

SIZE_T local_size(HANDLE handle) {
  const auto size_of = [](void* block) { return block != nullptr ? heap_block_size(process_heap(), 0, block) : 0; };
  if (is_fixed(handle)) return size_of(handle);
  return with_moveable<SIZE_T>(handle, 0, [&](const Moveable& moveable) { return size_of(moveable.block); });
}

void* local_lock(HANDLE handle) {
  if (handle == nullptr || is_fixed(handle)) return handle;
  return with_moveable<void*>(handle, nullptr, [](Moveable& moveable) -> void* {
    if (moveable.block == nullptr) return failure(ERROR_DISCARDED);
    if (moveable.locks < most_locks) ++moveable.locks;
    return moveable.block;
  });
}

// Whether the block is still locked.
template <bool Global>
BOOL local_unlock(HANDLE handle) {
  if (is_fixed(handle)) return Global ? TRUE : failure(ERROR_NOT_LOCKED, FALSE);
  return with_moveable(handle, FALSE, [](Moveable& moveable) -> BOOL {
    if (moveable.locks == 0) return failure(ERROR_NOT_LOCKED);
    return --moveable.locks != 0 ? TRUE : failure(ERROR_SUCCESS, FALSE);
  });
}

template <bool Global>
UINT local_flags(HANDLE handle) {
  if (is_fixed(handle)) return 0;
  return with_moveable(handle, INVALID_BLOCK, [](const Moveable& moveable) {
    return moveable.locks | (moveable.discardable ? discardable_flags<Global> : 0) |
           (moveable.block == nullptr ? DISCARDED : 0);
  });
}

HANDLE local_handle(void* block) {
  if (!is_fixed(block)) return with_moveable<HANDLE>(block, nullptr, [](Moveable& found) { return found.handle(); });
  const os::Locked locked(Moveables::get().mutex);
  const auto found = Moveables::get().by_block.find(block);
  return found != Moveables::get().by_block.end() ? found->second->handle() : block;
}

}  // namespace

void* allocate_local(size_t size, bool zeroed) {
  void* allocated = heap_allocate(process_heap(), zeroed ? HEAP_ZERO_MEMORY : 0, size);
  return allocated != nullptr ? allocated : failure<void*>(ERROR_NOT_ENOUGH_MEMORY);
}

#define LOCAL_AND_GLOBAL(name, local, global)    \
  WIN32_EXPORT_AS(kernel32, Local##name, local); \
  WIN32_EXPORT_AS(kernel32, Global##name, global)

LOCAL_AND_GLOBAL(Alloc, local_alloc<false>, local_alloc<true>);
LOCAL_AND_GLOBAL(ReAlloc, local_resize<false>, local_resize<true>);
LOCAL_AND_GLOBAL(Unlock, local_unlock<false>, local_unlock<true>);
LOCAL_AND_GLOBAL(Flags, local_flags<false>, local_flags<true>);
LOCAL_AND_GLOBAL(Free, local_free, local_free);
LOCAL_AND_GLOBAL(Size, local_size, local_size);
LOCAL_AND_GLOBAL(Lock, local_lock, local_lock);
LOCAL_AND_GLOBAL(Handle, local_handle, local_handle);

}  // namespace dlgraft::win32
