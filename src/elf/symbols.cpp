#include "elf/symbols.h"

#include <algorithm>

#include "base/prefetch.h"

namespace dlgraft::elf {
namespace {

constexpr uint16_t oldest_version_index = 2;

}  // namespace

// Picks among the symbols on a hash chain, several of which may have the name.
class SymbolTable::Match {
 public:
  Match(const SymbolTable& table, const SymbolQuery& query) : table_(table), query_(query) {}

  // True if no later symbol could be better.
  bool offer(uint32_t index) {
    const Symbol* symbol = table_.at(SymbolIndex{index});
    if (symbol == nullptr || !is_offered(*symbol) || !table_.is_named(*symbol, query_.name)) return false;
    if (query_.purpose == LookupPurpose::call && !is_defined(*symbol)) return false;
    if (!has_right_version(*symbol)) return false;
    best_ = symbol;
    return true;
  }

  const Symbol* best() const { return best_; }

 private:
  bool has_right_version(const Symbol& symbol) {
    if (table_.version_indexes_.empty()) return true;
    const uint16_t index = table_.version_index_of(symbol);
    const bool is_hidden = (index & versym_hidden) != 0;
    if (query_.version != nullptr) {
      if (is_defined(symbol) && (index & versym_version) > ver_ndx_global) {
        const uint16_t wanted = table_.versions_.index_of_own(*query_.version, table_.strings_);
        if (wanted != 0) return (index & versym_version) == wanted;
      }
      const Version* version = table_.version_of(symbol);
      return version ? version->name == query_.version->name : !is_hidden && !query_.version->is_exact;
    }
    const uint16_t last_taken = query_.purpose == LookupPurpose::by_name ? ver_ndx_global : oldest_version_index;
    if ((index & versym_version) <= last_taken) return true;
    // Failing that, the default version will do, if there is just one.
    if (!is_hidden) best_ = ++default_versions_ == 1 ? &symbol : nullptr;
    return false;
  }

  const SymbolTable& table_;
  const SymbolQuery& query_;
  const Symbol* best_ = nullptr;
  unsigned default_versions_ = 0;
};

Result<SymbolTable> SymbolTable::parse(const SymbolTableBytes& bytes) {
  SymbolTable table;
  table.symbols_ = bytes.symbols.as_array<Symbol>();
  table.strings_ = bytes.strings;
  table.version_indexes_ = bytes.version_indexes.as_array<uint16_t>();
  if (!bytes.gnu_hash.empty()) {
    DLGRAFT_TRY(table.parse_gnu_hash(bytes.gnu_hash, bytes.gnu_hash_header));
  } else if (!bytes.sysv_hash.empty()) {
    DLGRAFT_TRY(table.parse_sysv_hash(bytes.sysv_hash));
  }
  if (!table.buckets_.empty()) table.bucket_count_inverse_ = ~uint64_t{0} / table.buckets_.size() + 1;
  table.versions_ = Versions(bytes.version_definitions, bytes.version_needs);
  return table;
}

Result<void> SymbolTable::parse_gnu_hash(Bytes table, const GnuHashHeader& header) {
  const uint64_t buckets_at = sizeof header + uint64_t{header.filter_words} * sizeof(uint64_t);
  const auto filter = table.array<uint64_t>(sizeof header, header.filter_words);
  const auto buckets = table.array<uint32_t>(buckets_at, header.bucket_count);
  if (!filter || !buckets || !is_power_of_two(header.filter_words) || header.filter_shift >= 32) {
    return bad_image("its GNU hash table is damaged");
  }
  is_gnu_ = true;
  first_hashed_ = header.first_hashed;
  if (buckets->empty()) return {};
  buckets_ = *buckets;
  gnu_chains_ = table.from(buckets_at + buckets->size_bytes()).as_array<uint32_t>();
  filter_ = filter->data();
  filter_mask_ = header.filter_words - 1;
  filter_shift_ = header.filter_shift;
  return {};
}

Result<void> SymbolTable::parse_sysv_hash(Bytes table) {
  const auto counts = table.array<uint32_t>(0, 2);
  const auto words = counts ? table.array<uint32_t>(8, uint64_t{(*counts)[0]} + (*counts)[1]) : std::nullopt;
  if (!words) return bad_image("its hash table is damaged");
  buckets_ = words->first((*counts)[0]);
  sysv_chains_ = words->subspan(buckets_.size());
  if (!buckets_.empty()) filter_ = &passes_all;
  return {};
}

[[gnu::flatten]] const Symbol* SymbolTable::find_past_filter(const SymbolQuery& query) const {
  const ChainPlace start = start_of_chain(query.hash);
  // The symbol is near the chain's first, so its lines can be on their way while the chain is read.
  prefetch_symbol_at(start);
  prefetch_symbol_at(start + 2);
  const ChainPlace place = first_with_hash(query.hash, start);
  return place != no_place ? match_from(query, place) : nullptr;
}

// As a rule the first symbol with the hash is plainly the best.
const Symbol* SymbolTable::match_from(const SymbolQuery& query, ChainPlace place) const {
  if (!is_gnu_) return match_on_sysv_chain(query);
  const uint32_t index = place + first_hashed_;
  if (index >= symbols_.size()) return match_on_gnu_chain(query, place);
  const Symbol& symbol = symbols_[index];
  const uint16_t version = index < version_indexes_.size() ? version_indexes_[index] : ver_ndx_global;
  prefetch_name(symbol);
  const bool has_best_version =
      query.version != nullptr ? versions_.is_provided_as(*query.version, version & versym_version)
                               : version <= ver_ndx_global || (version < versym_hidden && is_last_with_hash(place));
  const bool is_best = has_best_version && is_defined(symbol) && is_offered(symbol) && is_named(symbol, query.name);
  return is_best ? &symbol : match_on_gnu_chain(query, place);
}

inline bool SymbolTable::is_last_with_hash(size_t at) const {
  const uint32_t hash = gnu_chains_[at];
  while ((gnu_chains_[at] & 1) == 0 && ++at < gnu_chains_.size()) {
    if ((gnu_chains_[at] ^ hash) >> 1 == 0) return false;
  }
  return true;
}

const Symbol* SymbolTable::match_on_gnu_chain(const SymbolQuery& query, size_t at) const {
  Match match(*this, query);
  for (; at < gnu_chains_.size(); ++at) {
    const uint32_t entry = gnu_chains_[at];
    if ((entry ^ query.hash) >> 1 == 0 && match.offer(static_cast<uint32_t>(at) + first_hashed_)) break;
    if ((entry & 1) != 0) break;
  }
  return match.best();
}

const Symbol* SymbolTable::match_on_sysv_chain(const SymbolQuery& query) const {
  Match match(*this, query);
  // A chain longer than the table has looped.
  size_t steps_left = sysv_chains_.size();
  for (uint32_t index = bucket_of(sysv_hash(query.name)); index != stn_undef; index = sysv_chains_[index]) {
    if (index >= sysv_chains_.size() || steps_left-- == 0 || match.offer(index)) break;
  }
  return match.best();
}

std::optional<std::span<const uint32_t>> SymbolTable::partial_hashes() const {
  if (!is_gnu_) return std::nullopt;
  // Chains lie in the order of their buckets, so the last chain ends the table.
  const auto last = std::find_if(buckets_.rbegin(), buckets_.rend(), [](uint32_t first) { return first != 0; });
  if (last == buckets_.rend()) return gnu_chains_.first(0);
  size_t end = *last - first_hashed_;
  while (end < gnu_chains_.size() && (gnu_chains_[end] & 1) == 0) ++end;
  return gnu_chains_.first(std::min(end + 1, gnu_chains_.size()));
}

std::span<const Symbol> SymbolTable::all() const {
  const auto hashes = partial_hashes();
  return symbols_.first(std::min(hashes ? first_hashed_ + hashes->size() : sysv_chains_.size(), symbols_.size()));
}

std::span<const Symbol> SymbolTable::imports() const {
  return symbols_.first(std::min(is_gnu_ ? first_hashed_ : sysv_chains_.size(), symbols_.size()));
}

void SymbolTable::prefetch_if_within(uint64_t most_bytes) const {
  if (strings_.size() > most_bytes) return;
  const std::span<const Symbol> symbols = all();
  if (symbols.size_bytes() > most_bytes) return;
  const auto each_symbols = [&](auto table) {
    return Bytes(table.data(), table.first(std::min(table.size(), symbols.size())).size_bytes());
  };
  for (const Bytes table : {each_symbols(buckets_), each_symbols(gnu_chains_), each_symbols(symbols)}) {
    dlgraft::prefetch(table);
  }
}

HashedName SymbolTable::hash_last_name(const Symbol& symbol) const {
  const std::string_view name = name_of(symbol);
  return {name, gnu_hash(name)};
}

bool SymbolTable::has_hidden_version(const Symbol& symbol) const {
  return (version_index_of(symbol) & versym_hidden) != 0;
}

}  // namespace dlgraft::elf
