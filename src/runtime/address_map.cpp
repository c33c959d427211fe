// A tree shaped like a page table: a slot at any level can stand for all that lies below it, so a large image takes few
// slots, and the cost does not grow with the number of images. Nodes are never freed, which is what lets readers go
// without a lock; addresses get reused, so their number stays small.
#include "runtime/address_map.h"

#include <array>
#include <atomic>

namespace dlgraft::runtime {
namespace {

constexpr unsigned page_bits = 12;
constexpr unsigned bits_per_level = 4;
constexpr unsigned address_bits = 52;
constexpr unsigned top_shift = address_bits - bits_per_level;
constexpr uintptr_t is_image = 1;

using Node = std::array<std::atomic<uintptr_t>, 1U << bits_per_level>;

constinit Node root{};

size_t slot_of(uint64_t address, unsigned shift) { return address >> shift & (root.size() - 1); }

void fill(Node& node, unsigned shift, uint64_t start, uint64_t end, uintptr_t value) {
  const uint64_t slot_size = uint64_t{1} << shift;
  while (start < end) {
    const uint64_t stop = std::min(end, align_down(start, slot_size) + slot_size);
    std::atomic<uintptr_t>& slot = node[slot_of(start, shift)];
    uintptr_t below = slot.load(std::memory_order_relaxed);
    const bool has_node = below != 0 && (below & is_image) == 0;
    if (!has_node && (stop - start == slot_size || value == 0 || shift == page_bits)) {
      slot.store(value, std::memory_order_release);
    } else {
      if (!has_node) slot.store(below = address_of(new Node{}).value, std::memory_order_release);
      fill(*pointer_to<Node>(Address(below)), shift - bits_per_level, start, stop, value);
    }
    start = stop;
  }
}

}  // namespace

void add_to_address_map(Address start, Address end, const ImageEntry& image) {
  fill(root, top_shift, start.value, end.value, address_of(&image).value | is_image);
}

void remove_from_address_map(Address start, Address end) noexcept { fill(root, top_shift, start.value, end.value, 0); }

const ImageEntry* image_at(Address address) noexcept {
  if (address.value >> address_bits != 0) return nullptr;
  const Node* node = &root;
  for (unsigned shift = top_shift;; shift -= bits_per_level) {
    const uintptr_t slot = (*node)[slot_of(address.value, shift)].load(std::memory_order_acquire);
    if (slot == 0 || (slot & is_image) != 0) return pointer_to<const ImageEntry>(Address(slot & ~is_image));
    node = pointer_to<const Node>(Address(slot));
  }
}

}  // namespace dlgraft::runtime
