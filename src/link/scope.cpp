#include "link/scope.h"

#include <bit>

namespace dlgraft::link {
namespace {

constexpr size_t most_indexed_objects = UINT8_MAX;
constexpr uint64_t fewest_probes_worth_an_index = 8192;
constexpr uint64_t largest_index = uint64_t{1} << 17;
// Indexing a symbol costs about as much as this many probes of a filter.
constexpr uint64_t probes_per_indexed_symbol = 1;

}  // namespace

Scope::Scope(std::vector<const Object*> objects, uint64_t expected_lookups) : objects_(std::move(objects)) {
  if (expected_lookups * objects_.size() < fewest_probes_worth_an_index) return;
  // Index the front of the list for as long as it pays. What comes after is searched one by one.
  std::vector<std::span<const uint32_t>> indexed;
  uint64_t symbol_count = 0;
  for (const Object* object : objects_) {
    const auto hashes = object->image.symbols().partial_hashes();
    if (!hashes || indexed.size() == most_indexed_objects) break;
    if ((symbol_count + hashes->size()) * probes_per_indexed_symbol > expected_lookups * (indexed.size() + 3)) break;
    symbol_count += hashes->size();
    indexed.push_back(*hashes);
    if (symbol_count > largest_index / 4) break;
  }
  if (indexed.size() < 2) return;
  const uint64_t slots = std::min(std::bit_ceil(symbol_count * 3 + 2), largest_index);
  slot_shift_ = 32 - static_cast<unsigned>(std::countr_zero(slots));
  first_definer_.assign(slots, static_cast<uint8_t>(indexed.size()));
  uint8_t* const table = first_definer_.data();
  for (size_t position = indexed.size(); position-- != 0;) {
    for (const uint32_t hash : indexed[position]) table[slot_of(hash)] = static_cast<uint8_t>(position);
  }
}

}  // namespace dlgraft::link
