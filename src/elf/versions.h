// Symbol versions: those that an image defines, and those that it needs from others.
#pragma once

#include <atomic>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"
#include "elf/format.h"

namespace dlgraft::elf {

struct Version {
  std::string_view name = {};  // empty where an index stands for no version
  std::string_view file = {};  // the dependency that is to define it; empty for the image's own
  uint32_t hash = 0;           // the System V hash of the name, as the file states it
  bool is_weak = false;        // the load goes on without it
  bool is_exact = false;       // a definition that has no version will not do
  // For a needed version, once Versions::provide() has found it: its index in that image, and which image that is.
  mutable uint16_t provided_index = 0;
  mutable const void* provider = nullptr;
};

// An image's DT_VERDEF and DT_VERNEED lists. They are read on first use, by any thread, since the versions of most of a
// host's modules are never looked at.
class Versions {
 public:
  Versions() = default;
  // The two ranges run from DT_VERDEF and DT_VERNEED to the end of their segments.
  Versions(Bytes definitions, Bytes needs) : definitions_(definitions), needs_(needs) {}
  Versions(Versions&& other) noexcept { *this = std::move(other); }
  Versions& operator=(Versions&& other) noexcept;
  ~Versions();

  // Indexed as the symbol version table does.
  std::span<const Version> all(Bytes strings) const { return table(strings).versions; }
  // Null if the index stands for no version.
  const Version* at(size_t index, Bytes strings) const {
    const Version* const version = index - first_needed_ < needed_.size() ? &needed_[index - first_needed_] : nullptr;
    return version != nullptr && !version->name.empty() ? version : in_table(index, strings);
  }
  // Proves both lists, and keeps the versions that the image needs, which are all that most loads use.
  Result<void> check(Bytes strings);
  // After check(). Some may be empty.
  std::span<const Version> needed() const { return needed_; }
  // The index of the image's own version that has the name of `wanted`, or zero.
  uint16_t index_of_own(const Version& wanted, Bytes strings) const {
    return wanted.provider == this ? wanted.provided_index : seek_own(wanted, strings);
  }
  // Whether this image defines a version that an importer needs. The index is cached in `needed`, so no other thread
  // may be using the importer yet, and this image must outlast it.
  bool provide(const Version& needed, Bytes strings) const {
    needed.provided_index = seek_own(needed, strings);
    needed.provider = this;
    return needed.provided_index != 0;
  }
  // Whether provide() has found `needed` in this image, under this index.
  bool is_provided_as(const Version& needed, uint16_t index) const {
    return needed.provider == this && needed.provided_index == index && index > ver_ndx_global;
  }

 private:
  struct Table : arena::Allocated {
    arena::Vector<Version> versions;  // none if the lists are damaged
  };

  const Table& table(Bytes strings) const {
    const Table* known = table_.load(std::memory_order_acquire);
    return known != nullptr ? *known : read(strings);
  }
  const Table& read(Bytes strings) const;
  const Version* in_table(size_t index, Bytes strings) const;
  uint16_t seek_own(const Version& wanted, Bytes strings) const;

  Bytes definitions_;
  Bytes needs_;
  arena::Vector<Version> needed_;
  size_t first_needed_ = 0;  // the index of the first of those
  mutable std::atomic<const Table*> table_{nullptr};
};

}  // namespace dlgraft::elf
