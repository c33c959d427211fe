// From an address to the loaded image that holds it. Reading takes no lock, so it serves unwinders and signal handlers.
#pragma once

#include <array>
#include <atomic>

#include "base/arena.h"
#include "base/units.h"

namespace dlgraft::runtime {

struct ImageEntry;

// The whole pages that an image of either format occupies.
struct ImageRange {
  Address start;
  Address end;
  void* owner = nullptr;
  const ImageEntry* elf = nullptr;  // null for a DLL
};

class AddressMap {
 public:
  // Changes must not overlap in time. If adding throws, remove the range all the same.
  void add(const ImageRange& image);
  void remove(const ImageRange& image) noexcept;
  // Unless the caller knows that the image stays, it may read the result only within a ReadSection.
  const ImageRange* find(Address address) const noexcept;

 private:
  static constexpr unsigned bits_per_level = 4;
  struct alignas(16) Node : arena::Allocated {
    std::array<std::atomic<uintptr_t>, 1U << bits_per_level> slots{};
    Node* next_spare = nullptr;
  };

  static size_t slot_of(uint64_t address, unsigned shift) { return address >> shift & ((1U << bits_per_level) - 1); }
  Node* empty_node();
  void fill(Node& node, unsigned shift, uint64_t start, uint64_t end, uintptr_t value);
  void find_trunk();
  uintptr_t walk_to(Address address) const;

  // The bounds of all images so far. The modules that a host starts with lie outside, so their frames cost an unwinder
  // no walk.
  std::atomic<uint64_t> lowest_{UINT64_MAX};
  std::atomic<uint64_t> highest_{0};
  // Where walks start: the lowest node above all images, with its level in the low bits. Zero stands for the root.
  std::atomic<uintptr_t> trunk_{0};
  std::atomic<uint64_t> reuses_{0};
  Node* spares_ = nullptr;
  Node root_;
};

}  // namespace dlgraft::runtime
