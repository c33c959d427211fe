// The dynamic symbol table, and lookup in it by glibc's rules.
//
// ELF states no size for most of these tables, and a relocation may overwrite them. So each is taken to run to the end
// of its segment, and every index is checked where it is used.
#pragma once

#include "base/lifetime.h"
#include "elf/format.h"
#include "elf/hash.h"
#include "elf/versions.h"

namespace dlgraft::elf {

enum class SymbolIndex : uint32_t { none = 0 };

inline unsigned type_of(const Symbol& symbol) { return symbol.st_info & 0xfU; }
inline unsigned binding_of(const Symbol& symbol) { return symbol.st_info >> 4U; }
inline unsigned visibility_of(const Symbol& symbol) { return symbol.st_other & 3U; }
inline bool is_defined(const Symbol& symbol) { return symbol.st_shndx != shn_undef; }

// Whether other images can bind to it. An undefined symbol with a value passes: it is a program's canonical PLT entry.
inline bool is_offered(const Symbol& symbol) {
  constexpr unsigned types =
      1U << stt_notype | 1U << stt_object | 1U << stt_func | 1U << stt_common | 1U << stt_tls | 1U << stt_gnu_ifunc;
  constexpr unsigned bindings = 1U << stb_global | 1U << stb_weak | 1U << stb_gnu_unique;
  constexpr unsigned visibilities = 1U << stv_default | 1U << stv_protected;
  if ((types >> type_of(symbol) & bindings >> binding_of(symbol) & visibilities >> visibility_of(symbol) & 1) == 0) {
    return false;
  }
  return symbol.st_value != 0 || symbol.st_shndx == shn_abs || (type_of(symbol) == stt_tls && is_defined(symbol));
}

// A function or a variable that others can bind to, at an address in the image.
inline bool is_plain_definition(const Symbol& symbol) {
  constexpr auto bit = [](unsigned binding, unsigned type) { return uint64_t{1} << (binding << 4 | type); };
  constexpr uint64_t kinds = bit(stb_global, stt_func) | bit(stb_global, stt_object) | bit(stb_global, stt_notype) |
                             bit(stb_weak, stt_func) | bit(stb_weak, stt_object) | bit(stb_weak, stt_notype);
  return symbol.st_info < 64 && (kinds >> symbol.st_info & 1) != 0 && is_defined(symbol) &&
         symbol.st_shndx != shn_abs && symbol.st_value != 0;
}

enum class LookupPurpose : uint8_t {
  address,  // a relocation; without a version it gets the oldest, as the image predates versions
  call,     // the same for a PLT slot, which must get the function itself and no canonical PLT entry
  by_name,  // dlsym; without a version it gets the default one
};

struct SymbolQuery {
  SymbolQuery() = default;
  explicit SymbolQuery(std::string_view wanted, LookupPurpose why = LookupPurpose::by_name,
                       const Version* wanted_version = nullptr)
      : name(wanted), version(wanted_version), hash(gnu_hash(wanted)), purpose(why) {}
  SymbolQuery(HashedName wanted, LookupPurpose why, const Version* wanted_version)
      : name(wanted.text), version(wanted_version), hash(wanted.hash), purpose(why) {}

  std::string_view name;
  const Version* version;
  uint32_t hash;
  LookupPurpose purpose;
};

// The query of dlsym, or with a version that of dlvsym.
class NameQuery : Pinned {
 public:
  NameQuery(std::string_view name, const char* version)
      : version_{.name = version != nullptr ? version : "",
                 .hash = version != nullptr ? sysv_hash(version) : 0,
                 .is_exact = true},
        query_(name, LookupPurpose::by_name, version != nullptr ? &version_ : nullptr) {}

  const SymbolQuery& operator*() const { return query_; }

 private:
  Version version_;
  SymbolQuery query_;
};

// The tables of an image. Each but the strings runs to the end of its segment; an absent one is empty.
struct SymbolTableBytes {
  Bytes symbols;
  Bytes strings;
  Bytes gnu_hash;
  GnuHashHeader gnu_hash_header;
  Bytes sysv_hash;
  Bytes version_indexes;
  Bytes version_definitions;
  Bytes version_needs;
};

class SymbolTable {
 public:
  static Result<SymbolTable> parse(const SymbolTableBytes& bytes);

  const Symbol* find(const SymbolQuery& query) const {
    return passes_filter(query.hash) ? find_past_filter(query) : nullptr;
  }

  // ---- The steps of find(). Each reads what the one before has prefetched, so a caller can overlap many lookups. ----
  using ChainPlace = uint32_t;
  static constexpr ChainPlace no_place = UINT32_MAX;
  [[gnu::always_inline]] bool passes_filter(uint32_t hash) const {
    const uint64_t word = filter_[hash >> 6 & filter_mask_];
    return (word >> (hash & 63) & word >> (hash >> filter_shift_ & 63) & 1) != 0;
  }
  void prefetch_bucket(uint32_t hash) const { __builtin_prefetch(&bucket_of(hash)); }
  ChainPlace start_of_chain(uint32_t hash) const {
    const uint32_t first = bucket_of(hash);
    const ChainPlace place = first != stn_undef ? first - first_hashed_ : no_place;
    if (place < gnu_chains_.size()) __builtin_prefetch(&gnu_chains_[place]);
    return place;
  }
  // no_place if the table has no symbol with the hash.
  ChainPlace first_with_hash(uint32_t hash, ChainPlace place) const {
    for (; place < gnu_chains_.size(); ++place) {
      if ((gnu_chains_[place] ^ hash) >> 1 == 0) return place;
      if ((gnu_chains_[place] & 1) != 0) break;
    }
    return is_gnu_ ? no_place : 0;
  }
  void prefetch_symbol_at(ChainPlace place) const {
    const uint32_t index = place + first_hashed_;
    if (index < symbols_.size()) __builtin_prefetch(&symbols_[index]);
    if (index < version_indexes_.size()) __builtin_prefetch(&version_indexes_[index]);
  }
  void prefetch_name_at(ChainPlace place) const {
    if (const Symbol* symbol = at(SymbolIndex{place + first_hashed_})) prefetch_name(*symbol);
  }
  const Symbol* match_from(const SymbolQuery& query, ChainPlace place) const;

  // The query for what one of the table's own symbols is to be bound to.
  [[gnu::always_inline]] SymbolQuery query_for(const Symbol& symbol, LookupPurpose purpose) const {
    const auto name = hash_terminated(strings_.from(symbol.st_name).as_text());
    return {name ? *name : hash_last_name(symbol), purpose, version_of(symbol)};
  }

  // A defined symbol's hash without its lowest bit, which is what the GNU hash table's chains store. With it a lookup
  // can rule other tables out without reading, or faulting in, the symbol's name.
  std::optional<uint32_t> partial_hash_of(SymbolIndex index) const {
    const uint32_t position = static_cast<uint32_t>(index) - first_hashed_;
    if (position >= gnu_chains_.size()) return std::nullopt;
    return gnu_chains_[position] & ~1U;
  }
  // Recovers the lowest bit of a partial hash from the bucket that the symbol is in. Nothing if both values of that bit
  // lead to the same bucket.
  std::optional<uint32_t> hash_of(SymbolIndex index, uint32_t partial_hash) const {
    // Each value of the bit leads to a chain. The symbol is on the one that starts nearest before it.
    const uint32_t from_even = static_cast<uint32_t>(index) - bucket_of(partial_hash);
    const uint32_t from_odd = static_cast<uint32_t>(index) - bucket_of(partial_hash | 1);
    if (from_even == from_odd) return std::nullopt;
    return partial_hash | uint32_t{from_odd < from_even};
  }
  bool may_define(uint32_t hash) const {
    return passes_filter(hash) && first_with_hash(hash, start_of_chain(hash)) != no_place;
  }
  // The hashes of all hashed symbols. The lowest bit of each means nothing. Nothing if the image has no GNU hash table.
  std::optional<std::span<const uint32_t>> partial_hashes() const;

  // Null if the index is out of range.
  const Symbol* at(SymbolIndex index) const {
    return static_cast<uint32_t>(index) < symbols_.size() ? &symbols_[static_cast<uint32_t>(index)] : nullptr;
  }
  SymbolIndex index_of(const Symbol& symbol) const { return static_cast<SymbolIndex>(&symbol - symbols_.data()); }
  // As many as the hash table implies, the null symbol included.
  std::span<const Symbol> all() const;
  // A part of all() that holds every symbol which the image itself does not define, apart from canonical PLT entries.
  std::span<const Symbol> imports() const;
  // Empty if it is out of range. A terminator follows it.
  std::string_view name_of(const Symbol& symbol) const { return strings_.c_string(symbol.st_name).value_or(""); }
  bool is_named(const Symbol& symbol, std::string_view name) const {
    return strings_.has_c_string(symbol.st_name, name);
  }

  // Hints for a symbol that will be looked at soon, and then for its name.
  void prefetch(SymbolIndex index) const {
    const auto number = static_cast<uint32_t>(index);
    if (number < symbols_.size()) __builtin_prefetch(&symbols_[number]);
    if (number - first_hashed_ < gnu_chains_.size()) __builtin_prefetch(&gnu_chains_[number - first_hashed_]);
  }
  void prefetch_name(const Symbol& symbol) const { __builtin_prefetch(strings_.from(symbol.st_name).data()); }
  // Prefetches the tables that binding the image's own symbols will read, unless they are larger than `most_bytes`.
  void prefetch_if_within(uint64_t most_bytes) const;

  // Null if it has none.
  const Version* version_of(const Symbol& symbol) const {
    const size_t index = version_index_of(symbol) & versym_version;
    return index > ver_ndx_global ? versions_.at(index, strings_) : nullptr;
  }
  // Whether it is name@VERSION rather than name@@VERSION.
  bool has_hidden_version(const Symbol& symbol) const;
  std::span<const Version> versions() const { return versions_.all(strings_); }
  bool defines_version(const Version& wanted) const { return versions_.index_of_own(wanted, strings_) != 0; }
  bool provide_version(const Version& needed) const { return versions_.provide(needed, strings_); }
  // Reads the version tables now. Otherwise they are read on first use, and count as none if they are damaged.
  Result<void> check_versions() { return versions_.check(strings_); }
  std::span<const Version> needed_versions() const { return versions_.needed(); }

 private:
  class Match;

  // hash % bucket count, by two multiplications.
  const uint32_t& bucket_of(uint32_t hash) const {
    const uint64_t fraction = bucket_count_inverse_ * hash;
    return buckets_[static_cast<size_t>(static_cast<unsigned __int128>(fraction) * buckets_.size() >> 64)];
  }
  uint16_t version_index_of(const Symbol& symbol) const {
    const auto index = static_cast<uint32_t>(index_of(symbol));
    return index < version_indexes_.size() ? version_indexes_[index] : ver_ndx_global;
  }
  [[gnu::noinline]] HashedName hash_last_name(const Symbol& symbol) const;
  Result<void> parse_gnu_hash(Bytes table, const GnuHashHeader& header);
  Result<void> parse_sysv_hash(Bytes table);
  const Symbol* find_past_filter(const SymbolQuery& query) const;
  [[gnu::noinline]] const Symbol* match_on_gnu_chain(const SymbolQuery& query, size_t at) const;
  [[gnu::noinline]] const Symbol* match_on_sysv_chain(const SymbolQuery& query) const;
  bool is_last_with_hash(size_t at) const;

  static constexpr uint64_t rejects_all = 0;
  static constexpr uint64_t passes_all = ~uint64_t{0};

  const uint64_t* filter_ = &rejects_all;
  uint32_t filter_mask_ = 0;
  uint32_t filter_shift_ = 0;
  uint32_t first_hashed_ = 0;
  bool is_gnu_ = false;
  uint64_t bucket_count_inverse_ = 0;
  std::span<const uint32_t> buckets_;
  std::span<const uint32_t> gnu_chains_;
  std::span<const uint32_t> sysv_chains_;
  std::span<const Symbol> symbols_;
  Bytes strings_;
  std::span<const uint16_t> version_indexes_;
  Versions versions_;
};

}  // namespace dlgraft::elf
