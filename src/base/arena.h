// The loader's own memory. It takes no lock and never calls the host's malloc, so it may be entered from inside that
// malloc, from a signal handler and in the child of a fork.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace dlgraft::arena {

inline constexpr size_t alignment = 16;

// os/arena.cpp defines both. allocate() throws std::bad_alloc, and release() needs the size that was allocated.
[[gnu::malloc, gnu::returns_nonnull]] void* allocate(size_t size);
void release(void* block, size_t size) noexcept;

// allocate() and release() for any alignment that is a power of two. The size is kept in front of the block.
inline std::byte* allocate_aligned(size_t size, size_t wanted_alignment) {
  if (size > PTRDIFF_MAX) throw std::bad_alloc();
  const size_t whole_size = size + std::max(alignment, wanted_alignment);
  auto* const whole = static_cast<std::byte*>(allocate(whole_size));
  const size_t lead = alignment + (-reinterpret_cast<uintptr_t>(whole + alignment) & (wanted_alignment - 1));
  auto* const record = reinterpret_cast<size_t*>(whole + lead - alignment);
  record[0] = lead;
  record[1] = whole_size;
  return whole + lead;
}
inline void release_aligned(std::byte* block) noexcept {
  const auto* const record = reinterpret_cast<const size_t*>(block - alignment);
  release(block - record[0], record[1]);
}

// In a namespace of its own, so that an arena::String as an argument does not bring in arena::concat().
namespace allocator {
template <typename T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <typename Other>
  constexpr Allocator(Allocator<Other>) noexcept {}

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer
  T* allocate(size_t count) {
    static_assert(alignof(T) <= alignment);
    return static_cast<T*>(arena::allocate(count * sizeof(T)));
  }
  void deallocate(T* block, size_t count) noexcept { release(block, count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression)

  friend constexpr bool operator==(Allocator, Allocator) { return true; }
};
}  // namespace allocator
using allocator::Allocator;

using String = std::basic_string<char, std::char_traits<char>, Allocator<char>>;
template <typename T>
using Vector = std::vector<T, Allocator<T>>;
template <typename Key, typename Value, typename Order = std::less<>>
using Map = std::map<Key, Value, Order, Allocator<std::pair<const Key, Value>>>;

template <typename T, typename... Arguments>
std::shared_ptr<T> make_shared(Arguments&&... arguments) {
  return std::allocate_shared<T>(Allocator<std::remove_const_t<T>>(), std::forward<Arguments>(arguments)...);
}

// Uninitialised bytes in the arena, for a caller that is about to fill them.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size) : data_(static_cast<std::byte*>(allocate(size)), Release{size}) {}

  std::byte* data() const { return data_.get(); }

 private:
  struct Release {
    void operator()(std::byte* block) const noexcept { release(block, size); }
    size_t size;
  };

  std::unique_ptr<std::byte, Release> data_{nullptr, Release{0}};
};

// A base for classes whose `new` is to use the arena.
struct Allocated {
  static void* operator new(size_t size) { return allocate(size); }
  static void operator delete(void* block, size_t size) noexcept { release(block, size); }
};

}  // namespace dlgraft::arena
