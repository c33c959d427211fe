// Where an image goes, and the bias that follows: the amount added to every address that the image states.
#pragma once

#include <algorithm>

#include "base/units.h"

namespace dlgraft::arch {

// What a CPU's ABI promises about load addresses. arch/*/load_address.h has the values.
struct LoadAddressRules {
  uint32_t smallest_page;
  // Whether every linker puts the link address of _DYNAMIC in GOT[0], so that `&_DYNAMIC - GOT[0]` is the bias.
  bool got_starts_with_dynamic;
};

// Wraps around for an image that is linked above the place where it lands.
struct Bias {
  uint64_t value = 0;

  friend constexpr Address operator+(Bias bias, LinkAddress address) { return Address(bias.value + address.value); }
  friend constexpr LinkAddress operator-(Address address, Bias bias) { return LinkAddress(address.value - bias.value); }
};

// From the program headers: `linked` is a segment's p_vaddr, and `loaded` is where that byte now is. Unlike the
// shortcuts through GOT[0] and __ehdr_start, this holds for every linker and every link base.
constexpr Bias bias_between(LinkAddress linked, Address loaded) { return {loaded.value - linked.value}; }

// The bias is a multiple of this, so that everything keeps the alignment it was linked with.
constexpr uint64_t bias_alignment(uint64_t largest_segment_alignment, uint64_t page_size) {
  return std::max(largest_segment_alignment, page_size);
}

// A segment can come straight from its file only if both places are the same distance into a page.
constexpr bool can_map_directly(LinkAddress address, FileOffset offset, uint64_t page_size) {
  return ((address.value - offset.value) & (page_size - 1)) == 0;
}

}  // namespace dlgraft::arch
