#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include "base/arena.h"

namespace dlgraft {

// A set of addresses other than null. It allocates nothing while it is small, as nearly every dependency graph is.
class PointerSet {
 public:
  // False if it was there already.
  [[gnu::noinline]] bool insert(const void* pointer) {
    if (contains(pointer)) return false;
    if (count_ < few_.size()) {
      few_[count_] = pointer;
    } else {
      if (2 * count_ > table_.size()) grow();
      table_[place_of(pointer)] = pointer;
    }
    ++count_;
    return true;
  }

  bool contains(const void* pointer) const {
    for (const void* known : std::span(few_).first(std::min(count_, few_.size()))) {
      if (known == pointer) return true;
    }
    return !table_.empty() && table_[place_of(pointer)] != nullptr;
  }

 private:
  // Its slot, or the empty one where it belongs.
  size_t place_of(const void* pointer) const {
    size_t place = reinterpret_cast<uintptr_t>(pointer) * 0x9e3779b97f4a7c15 >> 32;
    while (table_[place &= table_.size() - 1] != nullptr && table_[place] != pointer) ++place;
    return place;
  }

  [[gnu::cold]] void grow() {
    for (const void* pointer : std::exchange(table_, arena::Vector<const void*>(std::bit_ceil(4 * count_)))) {
      if (pointer != nullptr) table_[place_of(pointer)] = pointer;
    }
  }

  std::array<const void*, 24> few_;   // the first to arrive
  arena::Vector<const void*> table_;  // a hash table of the rest
  size_t count_ = 0;
};

}  // namespace dlgraft
