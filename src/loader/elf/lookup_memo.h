// Remembers what lookups by name in one library have given, for a host that keeps asking. A hit skips the ELF hash, the
// filter and the chain, whose branches no CPU can predict, and finds name and value side by side. It takes no lock.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>

#include "base/lifetime.h"
#include "elf/symbols.h"

namespace dlgraft::loader {

class LookupMemo : Pinned {
 public:
  ~LookupMemo();

  // Null if the name is not remembered.
  void* find(std::string_view name) const {
    const Slot* const slots = slots_.load(std::memory_order_acquire);
    if (slots == nullptr) return nullptr;
    const uint64_t hash = hash_of(name);
    const Slot* const pair = slots + pair_of(hash);
    const uint32_t first = pair[0].load(std::memory_order_acquire) ^ tag_of(hash);
    const uint32_t second = pair[1].load(std::memory_order_acquire) ^ tag_of(hash);
    const uint32_t index = std::min(first, second);
    if (index > index_mask) return nullptr;
    const Record* const record = records_ + index;
    const bool is_same = record->name_size == name.size() && std::memcmp(record + 1, name.data(), name.size()) == 0;
    return is_same ? record->value : nullptr;
  }

  // The library's `symbols` tell how much room to make.
  void add(const elf::SymbolTable& symbols, std::string_view name, void* value) noexcept;

 private:
  // The name follows it, in the room of further records.
  struct Record {
    void* value;
    size_t name_size;
  };
  // A tag that is never zero, above a record's index.
  using Slot = std::atomic<uint32_t>;
  static constexpr uint32_t index_mask = (1U << 18) - 1;

  // Of the start, the middle and the end of the name.
  static uint64_t hash_of(std::string_view name) {
    if (name.size() < 8) return elf::gnu_hash_bytewise(name) * 0x9e3779b97f4a7c15;
    const auto word_at = [&](size_t index) {
      uint64_t word = 0;
      std::memcpy(&word, name.data() + index, sizeof word);
      return word;
    };
    const size_t last = name.size() - 8;
    const auto product = static_cast<unsigned __int128>(word_at(0) ^ std::rotl(word_at(last / 2), 23)) *
                         ((word_at(last) + last) ^ 0x9e3779b97f4a7c15);
    return (static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product)) * 0x9e3779b97f4a7c15;
  }
  static uint32_t tag_of(uint64_t hash) { return (static_cast<uint32_t>(hash) | 1U << 31) & ~index_mask; }
  size_t pair_of(uint64_t hash) const { return hash >> shift_ & ~size_t{1}; }

  void make_room(size_t symbol_count) noexcept;
  // Nothing when there is no room left.
  std::optional<uint32_t> write_record(std::string_view name, void* value) noexcept;

  std::atomic<Slot*> slots_{nullptr};
  Record* records_ = nullptr;
  std::atomic<uint32_t> lookups_{0};
  std::atomic<uint32_t> records_left_{0};
  unsigned shift_ = 0;
};

}  // namespace dlgraft::loader
