#pragma once

#include <algorithm>
#include <array>

#include "base/arena.h"

namespace dlgraft {

// A set of addresses that allocates nothing while it is small, as nearly every dependency graph is.
class PointerSet {
 public:
  // False if it was there already.
  [[gnu::noinline]] bool insert(const void* pointer) {
    if (contains(pointer)) return false;
    if (few_count_ < few_.size()) {
      few_[few_count_++] = pointer;
    } else {
      sorted_.insert(std::ranges::lower_bound(sorted_, pointer), pointer);
    }
    return true;
  }

  bool contains(const void* pointer) const {
    const auto few_end = few_.begin() + few_count_;
    return std::find(few_.begin(), few_end, pointer) != few_end || std::ranges::binary_search(sorted_, pointer);
  }

 private:
  std::array<const void*, 48> few_;  // only the first few_count_ are set
  size_t few_count_ = 0;
  arena::Vector<const void*> sorted_;
};

}  // namespace dlgraft
