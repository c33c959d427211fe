// Blocks are cut from chunks that are never returned, and a freed one waits in the list of its size. The first chunk is
// part of the library, so an ordinary process makes no system call for it. A large block is a mapping of its own.
#include "base/arena.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <bit>
#include <new>

// In a host built with LeakSanitizer, which looks for pointers in no mapping that it has not been told of.
extern "C" [[gnu::weak]] void __lsan_register_root_region(const void* start, size_t size);
extern "C" [[gnu::weak]] void __lsan_unregister_root_region(const void* start, size_t size);

namespace dlgraft::arena {
namespace {

constexpr size_t largest_listed = size_t{64} << 10;
constexpr size_t chunk_size = 8 * largest_listed;

struct SizeClass {
  size_t index;
  size_t size;
};

// Steps of 16 bytes up to 256, and then eight to each power of two.
constexpr SizeClass class_of(size_t size) {
  const size_t last_byte = size - (size != 0);
  const auto shift = static_cast<unsigned>(std::bit_width(last_byte | 128)) - 4;
  const size_t steps = last_byte >> shift;
  return {size_t{shift - 4} * 8 + steps, (steps + 1) << shift};
}
static_assert(class_of(1).size == alignment && class_of(257).size == 288 && class_of(513).index == 24);

struct Chunk {
  std::atomic<size_t> used;  // may pass the end
  alignas(alignment) std::byte bytes[chunk_size - alignment];
};

// A stack of free blocks, each of which starts with the address of the next. Its top has a count of changes in the bits
// that an address leaves unused, or a pop would go wrong if others took the top block and freed it again meanwhile.
class FreeList {
 public:
  void* pop() {
    uint64_t top = top_.load(std::memory_order_acquire);
    // Another thread may have taken the block, but no chunk is ever unmapped, and then the exchange fails.
    while (block_in(top) != nullptr && !top_.compare_exchange_weak(top, after(top, link_of(block_in(top))))) continue;
    return block_in(top);
  }

  void push(void* block) {
    uint64_t top = top_.load(std::memory_order_relaxed);
    do {
      link_of(block).store(block_in(top), std::memory_order_relaxed);
    } while (!top_.compare_exchange_weak(top, after(top, block)));
  }

 private:
  // Unasked, Linux gives no address of more than 48 bits, and the lowest four of a block's are zero.
  static constexpr unsigned count_bits = 20;
  static constexpr uint64_t count_mask = (uint64_t{1} << count_bits) - 1;

  static std::atomic_ref<void*> link_of(void* block) { return std::atomic_ref(*static_cast<void**>(block)); }
  static void* block_in(uint64_t top) { return reinterpret_cast<void*>((top >> count_bits) * alignment); }
  static uint64_t after(uint64_t top, void* block) {
    return reinterpret_cast<uint64_t>(block) / alignment << count_bits | ((top + 1) & count_mask);
  }

  std::atomic<uint64_t> top_;
};

struct Arena {
  std::array<FreeList, class_of(largest_listed).index + 1> free_lists;
  std::atomic<Chunk*> newest_chunk;  // null stands for the first
  Chunk first_chunk;
};
constinit Arena state{};

void* map_pages(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  if (__lsan_register_root_region != nullptr) __lsan_register_root_region(pages, size);
  return pages;
}

void unmap_pages(void* pages, size_t size) {
  if (__lsan_unregister_root_region != nullptr) __lsan_unregister_root_region(pages, size);
  munmap(pages, size);
}

// Replaces the chunk `full`, unless another thread has done so meanwhile.
[[gnu::cold]] void add_chunk(Chunk* full) {
  auto* chunk = static_cast<Chunk*>(map_pages(sizeof(Chunk)));
  if (!state.newest_chunk.compare_exchange_strong(full, chunk)) unmap_pages(chunk, sizeof(Chunk));
}

void* cut(size_t size) {
  for (;;) {
    Chunk* const newest = state.newest_chunk.load(std::memory_order_acquire);
    Chunk& chunk = newest != nullptr ? *newest : state.first_chunk;
    const size_t offset = chunk.used.fetch_add(size, std::memory_order_relaxed);
    if (offset + size <= sizeof chunk.bytes) return chunk.bytes + offset;
    add_chunk(newest);
  }
}

}  // namespace

void* allocate(size_t size) {
  if (size > largest_listed) return map_pages(size);
  const SizeClass size_class = class_of(size);
  void* const reused = state.free_lists[size_class.index].pop();
  return reused != nullptr ? reused : cut(size_class.size);
}

void release(void* block, size_t size) noexcept {
  if (size > largest_listed) return unmap_pages(block, size);
  state.free_lists[class_of(size).index].push(block);
}

}  // namespace dlgraft::arena
