// The two hash functions of ELF symbol tables.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace dlgraft::elf {

inline constexpr uint32_t gnu_hash_seed = 5381;

constexpr uint32_t gnu_hash_bytewise(std::string_view name) {
  uint32_t hash = gnu_hash_seed;
  for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
  return hash;
}

// The hash is a polynomial in 33, so eight letters can be folded at once: into pairs, then fours, then one.
class GnuHasher {
 public:
  static uint64_t word_at(const char* letters) {
    uint64_t word = 0;
    std::memcpy(&word, letters, sizeof word);
    return word;
  }

  // The `count` letters are the word's last, and zeros come before them.
  void add(uint64_t word, size_t count) {
    const uint64_t pairs = (word & 0x00ff00ff00ff00ff) * powers[1] + (word >> 8 & 0x00ff00ff00ff00ff);
    const uint64_t fours = (pairs & 0x0000ffff0000ffff) * powers[2] + (pairs >> 16 & 0x0000ffff0000ffff);
    hash_ = hash_ * powers[count] + static_cast<uint32_t>(fours * powers[4] + (fours >> 32));
  }
  uint32_t value() const { return hash_; }

 private:
  static constexpr uint32_t powers[] = {1, 33, 1089, 35937, 1185921, 39135393, 1291467969, 3963737313, 1954312449};

  uint32_t hash_ = gnu_hash_seed;
};

inline uint32_t gnu_hash(std::string_view name) {
  if (name.size() < 8) return gnu_hash_bytewise(name);
  GnuHasher hasher;
  size_t done = 0;
  for (; name.size() - done > 8; done += 8) hasher.add(GnuHasher::word_at(name.data() + done), 8);
  // The last word overlaps the one before it.
  const size_t rest = name.size() - done;
  hasher.add(GnuHasher::word_at(name.data() + name.size() - 8) & ~uint64_t{0} << (64 - 8 * rest), rest);
  return hasher.value();
}

struct HashedName {
  std::string_view text;
  uint32_t hash;
};

// The string at the start of `table` and its GNU hash, found in one pass. It reads eight bytes at a time, so it gives
// nothing for a string that ends in the table's last few bytes.
inline std::optional<HashedName> hash_terminated(std::string_view table) {
  GnuHasher hasher;
  for (size_t done = 0; done + 8 <= table.size(); done += 8) {
    const uint64_t word = GnuHasher::word_at(table.data() + done);
    if (const uint64_t zeros = (word - 0x0101010101010101) & ~word & 0x8080808080808080; zeros != 0) {
      const auto rest = static_cast<size_t>(std::countr_zero(zeros)) / 8;
      hasher.add(word << 8 << (56 - 8 * rest), rest);
      return HashedName{{table.data(), done + rest}, hasher.value()};
    }
    hasher.add(word, 8);
  }
  return std::nullopt;
}

constexpr uint32_t sysv_hash(std::string_view name) {
  uint32_t hash = 0;
  for (const char letter : name) {
    hash = (hash << 4) + static_cast<uint8_t>(letter);
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

}  // namespace dlgraft::elf
