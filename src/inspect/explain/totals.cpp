#include "inspect/explain/totals.h"

#include <algorithm>
#include <map>

namespace dlgraft::inspect::explain {
namespace {

std::vector<Count> most_frequent_first(const std::map<std::string_view, uint64_t>& counts) {
  std::vector<Count> list;
  list.reserve(counts.size());
  for (const auto& [name, count] : counts) list.push_back({name, count});
  std::ranges::stable_sort(list, std::greater(), &Count::count);
  return list;
}

}  // namespace

Totals::Totals(const Explanation& explanation) : page_size(explanation.page_size) {
  std::map<std::string_view, uint64_t> types;
  std::map<std::string_view, uint64_t> providers;
  std::map<LinkAddress, uint64_t> pages;
  for (const Row& row : explanation.rows) {
    const Rule& rule = explanation.rule_of(row);
    if (explanation.index_of(row) < explanation.own_rows().size()) {
      ++types[rule.type];
      ++providers[explanation.provider_name_of(explanation.reference_of(row))];
      ++by_status[static_cast<size_t>(rule.status)];
    }
    const uint64_t size = explanation.size_of(row);
    if (size == 0 || !rule.has_place()) continue;
    ++pages[align_down(row.place, page_size)];
    for (LinkAddress page = align_up(row.place, page_size); page < row.place + size; page = page + page_size) {
      pages.try_emplace(page);
    }
  }
  by_type = most_frequent_first(types);
  by_provider = most_frequent_first(providers);
  for (const auto& [address, count] : pages) dirty_pages.push_back({address, count});
}

uint64_t Totals::pages_of(const Range& range) const {
  if (range.size == 0) return 0;
  return (align_up(range.address + range.size, page_size) - align_down(range.address, page_size)) / page_size;
}

uint64_t Totals::dirty_pages_of(const Range& range) const {
  const Range pages{align_down(range.address, page_size), pages_of(range) * page_size};
  return static_cast<uint64_t>(
      std::ranges::count_if(dirty_pages, [&](const DirtyPage& page) { return pages.holds(page.address); }));
}

}  // namespace dlgraft::inspect::explain
