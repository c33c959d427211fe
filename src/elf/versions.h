// Symbol versions: those that an image defines, and those that it needs from others.
#pragma once

#include <atomic>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"

namespace dlgraft::elf {

struct Version {
  std::string_view name = {};  // empty where an index stands for no version
  std::string_view file = {};  // the dependency that is to define it; empty for the image's own
  bool is_weak = false;        // the load goes on without it
  bool is_exact = false;       // a definition that has no version will not do
};

// Read on first use, from any thread: most of a host's modules never have theirs looked at.
class Versions {
 public:
  Versions() = default;
  // The two ranges run from DT_VERDEF and DT_VERNEED to the end of their segments.
  Versions(Bytes definitions, Bytes needs) : definitions_(definitions), needs_(needs) {}
  Versions(Versions&& other) noexcept { *this = std::move(other); }
  Versions& operator=(Versions&& other) noexcept;
  ~Versions() { delete table_.load(); }

  // Indexed as the symbol version table does.
  std::span<const Version> all(Bytes strings) const { return table(strings).versions; }
  Result<void> check(Bytes strings) const;
  // The index of the version of this name that the image defines, or zero. A small load asks its host's libc this a few
  // dozen times, which is cheaper than reading the whole table.
  uint16_t index_of_own(std::string_view name, Bytes strings) const;
  bool is_worth_reading() const {
    constexpr uint32_t most_walks = 64;
    return table_.load(std::memory_order_relaxed) != nullptr || walks_.load(std::memory_order_relaxed) > most_walks;
  }

 private:
  struct Table : arena::Allocated {
    arena::Vector<Version> versions;
    bool is_sound = false;
  };

  const Table& table(Bytes strings) const {
    const Table* known = table_.load(std::memory_order_acquire);
    return known != nullptr ? *known : read(strings);
  }
  const Table& read(Bytes strings) const;

  Bytes definitions_;
  Bytes needs_;
  mutable std::atomic<uint32_t> walks_{0};
  mutable std::atomic<const Table*> table_{nullptr};
};

}  // namespace dlgraft::elf
