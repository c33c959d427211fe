// A tree shaped like a page table: a slot at any level can stand for all that lies below it, so a large image takes few
// slots, and the cost does not grow with the number of images. An empty node is kept for reuse and never freed, which
// is what lets readers go without a lock: one that was in it meanwhile sees the count of reuses change, and looks
// again.
#include "runtime/address_map.h"

#include <algorithm>
#include <utility>

namespace dlgraft::runtime {
namespace {

constexpr unsigned page_bits = 12;
constexpr unsigned top_shift = 48;  // of the root, whose slots so cover addresses of 52 bits
constexpr uintptr_t is_image = 1;

}  // namespace

AddressMap::Node* AddressMap::empty_node() {
  if (spares_ == nullptr) return new Node;
  ++reuses_;
  return std::exchange(spares_, spares_->next_spare);
}

void AddressMap::fill(Node& node, unsigned shift, uint64_t start, uint64_t end, uintptr_t value) {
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
        child.next_spare = std::exchange(spares_, &child);
      }
    }
    start = stop;
  }
}

void AddressMap::find_trunk() {
  uintptr_t node = address_of(&root_).value;
  unsigned shift = top_shift;
  for (; lowest_ >> shift == (highest_ - 1) >> shift; shift -= bits_per_level) {
    const uintptr_t below = pointer_to<const Node>(Address(node))->slots[slot_of(lowest_, shift)];
    if (below == 0 || (below & is_image) != 0) break;
    node = below;
  }
  trunk_ = node | shift / bits_per_level;
}

uintptr_t AddressMap::walk_to(Address address) const {
  const uintptr_t start = trunk_;
  uintptr_t slot = start != 0 ? align_down(start, alignof(Node)) : address_of(&root_).value;
  unsigned shift = start != 0 ? static_cast<unsigned>(start % alignof(Node)) * bits_per_level : top_shift;
  for (; slot != 0 && (slot & is_image) == 0 && shift >= page_bits; shift -= bits_per_level) {
    slot = pointer_to<const Node>(Address(slot))->slots[slot_of(address.value, shift)].load(std::memory_order_acquire);
  }
  return slot;
}

void AddressMap::add(const ImageRange& image) {
  trunk_ = 0;
  lowest_ = std::min<uint64_t>(lowest_, image.start.value);
  highest_ = std::max<uint64_t>(highest_, image.end.value);
  fill(root_, top_shift, image.start.value, image.end.value, address_of(&image).value | is_image);
  find_trunk();
}

void AddressMap::remove(const ImageRange& image) noexcept {
  trunk_ = 0;
  fill(root_, top_shift, image.start.value, image.end.value, 0);
  find_trunk();
}

const ImageRange* AddressMap::find(Address address) const noexcept {
  if (address.value >= highest_ || address.value < lowest_) return nullptr;
  for (;;) {
    const uint64_t reuses_before = reuses_.load(std::memory_order_acquire);
    const uintptr_t slot = walk_to(address);
    if (reuses_.load(std::memory_order_acquire) == reuses_before)
      return pointer_to<const ImageRange>(Address(slot & ~is_image));
  }
}

}  // namespace dlgraft::runtime
