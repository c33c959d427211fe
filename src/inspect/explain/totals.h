// What an explanation's rows add up to. The counts are of the file's own rows, and the pages of all.
#pragma once

#include "inspect/explain/explanation.h"

namespace dlgraft::inspect::explain {

struct Count {
  std::string_view name;
  uint64_t count = 0;
};

struct DirtyPage {
  LinkAddress address;
  uint64_t relocations = 0;  // whose first byte is in it
};

struct Totals {
  explicit Totals(const Explanation& explanation);

  uint64_t with(Status status) const { return by_status[static_cast<size_t>(status)]; }
  uint64_t pages_of(const Range& range) const;
  uint64_t dirty_pages_of(const Range& range) const;

  uint64_t page_size;
  std::vector<Count> by_type;      // the most frequent first
  std::vector<Count> by_provider;  // likewise
  std::array<uint64_t, static_cast<size_t>(Status::ignored) + 1> by_status = {};
  std::vector<DirtyPage> dirty_pages;  // by address
};

}  // namespace dlgraft::inspect::explain
