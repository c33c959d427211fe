// A tree shaped like a page table: a slot at any level can stand for all that lies below it, so a large image takes few
// slots, and the cost does not grow with the number of images. An empty node is kept for reuse and never freed, which
// is what lets readers go without a lock: one that was in it meanwhile sees the count of reuses change, and looks
// again.
#include "runtime/address_map.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

namespace dlgraft::runtime {
namespace {

constexpr unsigned page_bits = 12;
constexpr unsigned bits_per_level = 4;
constexpr unsigned address_bits = 52;
constexpr unsigned top_shift = address_bits - bits_per_level;
constexpr uintptr_t is_image = 1;

struct alignas(16) Node {
  std::array<std::atomic<uintptr_t>, 1U << bits_per_level> slots{};
  Node* next_spare = nullptr;
};

constinit Node root{};
constinit std::array<Node, 6> first_nodes{};  // in a page that the process has written already
constinit size_t first_nodes_taken = 0;
constinit Node* spares = nullptr;
constinit std::atomic<uint64_t> reuses{0};
// Where walks start: the lowest node above all images, with its level in the low bits. Zero stands for the root.
constinit std::atomic<uintptr_t> trunk{0};
// Of all images so far. The modules that a host starts with lie outside, so their frames cost an unwinder no walk.
constinit std::atomic<uint64_t> lowest{UINT64_MAX};
constinit std::atomic<uint64_t> highest{0};

size_t slot_of(uint64_t address, unsigned shift) { return address >> shift & (root.slots.size() - 1); }

Node* empty_node() {
  if (spares == nullptr) return first_nodes_taken < first_nodes.size() ? &first_nodes[first_nodes_taken++] : new Node;
  ++reuses;
  return std::exchange(spares, spares->next_spare);
}

void fill(Node& node, unsigned shift, uint64_t start, uint64_t end, uintptr_t value) {
  const uint64_t slot_size = uint64_t{1} << shift;
  while (start < end) {
    const uint64_t stop = std::min(end, align_down(start, slot_size) + slot_size);
    std::atomic<uintptr_t>& slot = node.slots[slot_of(start, shift)];
    uintptr_t below = slot.load(std::memory_order_relaxed);
    const bool has_node = below != 0 && (below & is_image) == 0;
    if (!has_node && (stop - start == slot_size || value == 0 || shift == page_bits)) {
      slot.store(value, std::memory_order_release);
    } else {
      if (!has_node) slot.store(below = address_of(empty_node()).value, std::memory_order_release);
      Node& child = *pointer_to<Node>(Address(below));
      fill(child, shift - bits_per_level, start, stop, value);
      if (value == 0 && std::ranges::all_of(child.slots, [](const auto& other) { return other == 0; })) {
        slot.store(0, std::memory_order_release);
        child.next_spare = std::exchange(spares, &child);
      }
    }
    start = stop;
  }
}

void find_trunk() {
  uintptr_t node = address_of(&root).value;
  unsigned shift = top_shift;
  for (; lowest >> shift == (highest - 1) >> shift; shift -= bits_per_level) {
    const uintptr_t below = pointer_to<const Node>(Address(node))->slots[slot_of(lowest, shift)];
    if (below == 0 || (below & is_image) != 0) break;
    node = below;
  }
  trunk = node | shift / bits_per_level;
}

uintptr_t walk_to(Address address) {
  const uintptr_t start = trunk;
  uintptr_t slot = start != 0 ? align_down(start, alignof(Node)) : address_of(&root).value;
  unsigned shift = start != 0 ? static_cast<unsigned>(start % alignof(Node)) * bits_per_level : top_shift;
  for (; slot != 0 && (slot & is_image) == 0 && shift >= page_bits; shift -= bits_per_level) {
    slot = pointer_to<const Node>(Address(slot))->slots[slot_of(address.value, shift)].load(std::memory_order_acquire);
  }
  return slot;
}

}  // namespace

void add_to_address_map(Address start, Address end, const ImageEntry& image) {
  trunk = 0;
  lowest = std::min<uint64_t>(lowest, start.value);
  highest = std::max<uint64_t>(highest, end.value);
  fill(root, top_shift, start.value, end.value, address_of(&image).value | is_image);
  find_trunk();
}

void remove_from_address_map(Address start, Address end) noexcept {
  trunk = 0;
  fill(root, top_shift, start.value, end.value, 0);
  find_trunk();
}

const ImageEntry* image_at(Address address) noexcept {
  if (address.value >= highest || address.value < lowest) return nullptr;
  for (;;) {
    const uint64_t reuses_before = reuses.load(std::memory_order_acquire);
    const uintptr_t slot = walk_to(address);
    if (reuses.load(std::memory_order_acquire) == reuses_before)
      return pointer_to<const ImageEntry>(Address(slot & ~is_image));
  }
}

}  // namespace dlgraft::runtime
