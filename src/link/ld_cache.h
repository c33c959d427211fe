// A checked view of ld.so.cache, ldconfig's index from library names to paths.
#pragma once

#include <span>
#include <string_view>

#include "arch/architecture.h"
#include "base/bytes.h"

namespace dlgraft::link {

class LdCache {
 public:
  LdCache() = default;
  // A damaged cache is an empty one, as it is for glibc.
  explicit LdCache(Bytes file);

  // `hwcaps` lists the glibc-hwcaps folders that will do, the best first. Empty if there is no such library.
  std::string_view find(std::string_view name, const arch::Architecture& architecture,
                        std::span<const std::string_view> hwcaps) const;

 private:
  struct Entry {
    int32_t flags;
    uint32_t name;
    uint32_t path;
    uint32_t unused;
    uint64_t hwcaps;
  };

  std::string_view string(uint32_t offset) const { return bytes_.c_string(offset).value_or(""); }
  std::string_view hwcaps_folder(uint32_t index) const;

  Bytes file_;
  Bytes bytes_;  // from the current format's header, which is what string offsets count from
  std::span<const Entry> entries_;
  uint32_t extensions_at_ = 0;
};

}  // namespace dlgraft::link
