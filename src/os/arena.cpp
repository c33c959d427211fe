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

struct FreeBlock {
  FreeBlock* next;
};

struct Arena {
  std::array<std::atomic<FreeBlock*>, class_of(largest_listed).index + 1> free_lists;
  std::atomic<Chunk*> newest_chunk;  // null stands for the first
  Chunk first_chunk;
};
constinit Arena state{};

void* map_pages(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return pages;
}

// Replaces the chunk `full`, unless another thread has done so meanwhile.
[[gnu::cold]] void add_chunk(Chunk* full) {
  auto* chunk = static_cast<Chunk*>(map_pages(sizeof(Chunk)));
  if (!state.newest_chunk.compare_exchange_strong(full, chunk)) {
    munmap(chunk, sizeof(Chunk));
  } else if (__lsan_register_root_region != nullptr) {
    __lsan_register_root_region(chunk, sizeof(Chunk));
  }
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

// It takes the whole list and puts the rest back. Taking the first block alone would go wrong if, between reading its
// link and swapping it in, others took that block and freed it again.
FreeBlock* take_from(std::atomic<FreeBlock*>& list) {
  FreeBlock* const taken = list.load(std::memory_order_relaxed) != nullptr ? list.exchange(nullptr) : nullptr;
  for (FreeBlock* rest = taken != nullptr ? taken->next : nullptr; rest != nullptr;) {
    if (FreeBlock* empty = nullptr; list.compare_exchange_strong(empty, rest)) break;
    FreeBlock* const freed_meanwhile = list.exchange(nullptr);
    if (freed_meanwhile == nullptr) continue;
    FreeBlock* last = freed_meanwhile;
    while (last->next != nullptr) last = last->next;
    last->next = rest;
    rest = freed_meanwhile;
  }
  return taken;
}

}  // namespace

void* allocate(size_t size) {
  if (size > largest_listed) return map_pages(size);
  const SizeClass size_class = class_of(size);
  void* const reused = take_from(state.free_lists[size_class.index]);
  return reused != nullptr ? reused : cut(size_class.size);
}

void release(void* block, size_t size) noexcept {
  if (size > largest_listed) return static_cast<void>(munmap(block, size));
  std::atomic<FreeBlock*>& list = state.free_lists[class_of(size).index];
  auto* const freed = new (block) FreeBlock{list.load(std::memory_order_relaxed)};
  while (!list.compare_exchange_weak(freed->next, freed)) continue;
}

}  // namespace dlgraft::arena
