// The two hash functions of ELF symbol tables.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace dlgraft::elf {

inline constexpr uint32_t gnu_hash_seed = 5381;

constexpr uint32_t gnu_hash_bytewise(std::string_view name) {
  uint32_t hash = gnu_hash_seed;
  for (const char letter : name) hash = hash * 33 + static_cast<uint8_t>(letter);
  return hash;
}

// The hash is a polynomial in 33, so eight letters can be folded at once: into pairs, then fours, then one.
inline uint32_t gnu_hash(std::string_view name) {
  if (name.size() < 8) return gnu_hash_bytewise(name);
  static constexpr uint32_t powers[] = {1, 33, 1089, 35937, 1185921, 39135393, 1291467969, 3963737313, 1954312449};
  const auto word_at = [&](size_t index) {
    uint64_t word = 0;
    std::memcpy(&word, name.data() + index, sizeof word);
    return word;
  };
  const auto fold = [](uint64_t word) {
    const uint64_t pairs = (word & 0x00ff00ff00ff00ff) * powers[1] + (word >> 8 & 0x00ff00ff00ff00ff);
    const uint64_t fours = (pairs & 0x0000ffff0000ffff) * powers[2] + (pairs >> 16 & 0x0000ffff0000ffff);
    return static_cast<uint32_t>(fours * powers[4] + (fours >> 32));
  };
  uint32_t hash = gnu_hash_seed;
  size_t done = 0;
  for (; name.size() - done > 8; done += 8) hash = hash * powers[8] + fold(word_at(done));
  // The last word overlaps the one before it; the letters that both hold count as leading zeros.
  const size_t rest = name.size() - done;
  return hash * powers[rest] + fold(word_at(name.size() - 8) & ~uint64_t{0} << (64 - 8 * rest));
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
