#include "link/scope.h"

#include <array>
#include <bit>

#include "base/pointer_set.h"

namespace dlgraft::link {
namespace {

constexpr size_t most_indexed_objects = UINT8_MAX;
constexpr uint64_t fewest_probes_worth_an_index = 16384;
constexpr uint64_t largest_index = uint64_t{1} << 17;
// Indexing a symbol, with the memory that takes, costs about as much as this many probes of a filter.
constexpr uint64_t probes_per_indexed_symbol = 2;

bool has_filtees(const Module* module) {
  return std::ranges::any_of(module->as_elf()->image.dynamic().dependencies,
                             [](const elf::Dependency& entry) { return entry.kind != elf::DependencyKind::needed; });
}

[[gnu::cold]] ObjectList with_filtees_first(arena::Vector<Module*> order) {
  ObjectList group;
  for (auto next = order.begin(); next != order.end(); ++next) {
    if (*next == nullptr) continue;
    const Object& object = *(*next)->as_elf();
    for (size_t index = 0; index < object.needed.size(); ++index) {
      const Object* filtee = object.needed[index];
      if (filtee == nullptr || object.image.dynamic().dependencies[index].kind == elf::DependencyKind::needed) continue;
      const auto later = std::find(next + 1, order.end(), &filtee->module);
      if (later != order.end()) group.push_back(std::exchange(*later, nullptr)->as_elf());
    }
    group.push_back(&object);
  }
  return group;
}

}  // namespace

ObjectList group_of(const Object& root) {
  arena::Vector<Module*> order = lookup_order(root.module);
  if (std::ranges::any_of(order, has_filtees)) return with_filtees_first(std::move(order));
  ObjectList group(order.size());
  std::ranges::transform(order, group.begin(), &Module::as_elf);
  return group;
}

ObjectList without_repeats(ObjectList objects) {
  PointerSet seen;
  std::erase_if(objects, [&](const Object* object) { return !seen.insert(object); });
  return objects;
}

Scope::Scope(ObjectList objects, uint64_t expected_lookups) : objects_(std::move(objects)) {
  if (expected_lookups * objects_.size() >= fewest_probes_worth_an_index) make_index(expected_lookups);
}

[[gnu::noinline]] void Scope::make_index(uint64_t expected_lookups) {
  // Index the front of the list, as far as saves most. What comes after is searched one by one.
  arena::Vector<std::span<const uint32_t>> indexed;
  size_t best_count = 0;
  uint64_t symbol_count = 0;
  for (uint64_t symbols = 0, best_saving = 0; indexed.size() < std::min(objects_.size(), most_indexed_objects);) {
    const auto hashes = objects_[indexed.size()]->image.symbols().partial_hashes();
    if (!hashes || (symbols += hashes->size()) > largest_index / 2) break;
    indexed.push_back(*hashes);
    const uint64_t spared = expected_lookups * indexed.size();
    if (const uint64_t cost = symbols * probes_per_indexed_symbol; spared > cost + best_saving) {
      best_saving = spared - cost;
      best_count = indexed.size();
      symbol_count = symbols;
    }
  }
  if (best_count < 2) return;
  indexed.resize(best_count);
  const uint64_t slots = std::min(std::bit_ceil(symbol_count * 3 + 2), largest_index);
  slot_shift_ = 32 - static_cast<unsigned>(std::countr_zero(slots));
  first_definer_ = arena::Buffer(slots);
  auto* const table = reinterpret_cast<uint8_t*>(first_definer_.data());
  std::memset(table, static_cast<int>(indexed.size()), slots);
  const unsigned shift = slot_shift_;
  for (size_t position = indexed.size(); position-- != 0;) {
    for (const uint32_t hash : indexed[position]) table[slot_of(hash, shift)] = static_cast<uint8_t>(position);
  }
}

[[gnu::flatten]] void Scope::find_all(std::span<Lookup> lookups) const {
  struct Progress {
    const elf::SymbolTable& table() const { return (*object)->image.symbols(); }

    Lookup* lookup;
    const Object* const* object;
    uint32_t hash;
    elf::SymbolTable::ChainPlace place;
  };
  const Object* const* const end = objects_.data() + objects_.size();
  std::array<Progress, most_at_once> open;
  std::array<Progress, most_at_once> likely;  // those whose object has a symbol with the hash
  size_t open_count = 0;
  size_t likely_count = 0;
  for (Lookup& lookup : lookups) {
    lookup.found = {};
    open[open_count++] = {&lookup, objects_.data() + skip(lookup.query.hash), lookup.query.hash, 0};
  }
  // A filter passes about a tenth of the names that it should not, and those take a further round.
  while (open_count != 0) {
    for (Progress next : std::span(open).first(std::exchange(open_count, 0))) {
      while (next.object != end && !next.table().passes_filter(next.hash)) ++next.object;
      if (next.object == end) continue;
      next.table().prefetch_bucket(next.hash);
      open[open_count++] = next;
    }
    for (Progress& next : std::span(open).first(open_count)) next.place = next.table().start_of_chain(next.hash);
    for (const Progress& next : std::span(open).first(std::exchange(open_count, 0))) {
      const auto place = next.table().first_with_hash(next.hash, next.place);
      if (place == elf::SymbolTable::no_place) {
        open[open_count++] = {next.lookup, next.object + 1, next.hash, 0};
      } else {
        next.table().prefetch_symbol_at(place);
        likely[likely_count++] = {next.lookup, next.object, next.hash, place};
      }
    }
  }
  for (const Progress& next : std::span(likely).first(likely_count)) next.table().prefetch_name_at(next.place);
  for (const Progress& next : std::span(likely).first(likely_count)) {
    const elf::Symbol* const symbol = next.table().match_from(next.lookup->query, next.place);
    next.lookup->found =
        symbol != nullptr ? Definition{*next.object, symbol} : find_after(next.object, next.lookup->query);
  }
}

[[gnu::noinline]] Definition Scope::find_after(const Object* const* object, const elf::SymbolQuery& query) const {
  return find_in({object + 1, objects_.data() + objects_.size()}, query);
}

}  // namespace dlgraft::link
