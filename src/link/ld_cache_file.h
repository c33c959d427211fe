// The system's ld.so.cache, as a search asks it. ld_cache.h reads its bytes.
#pragma once

#include "link/ld_cache.h"
#include "link/search_settings.h"
#include "os/memory.h"

namespace dlgraft::link {

// An index from library names to paths, for SearchRule::cache. A prepared image can answer in place of ld.so.cache.
class LibraryIndex {
 public:
  // Empty if the index has no such library. The text lasts as long as the index does.
  virtual std::string_view path_of(std::string_view name) = 0;

 protected:
  ~LibraryIndex() = default;
};

// The system's own index, ld.so.cache, which is mapped when it is first asked.
class LdCacheFile final : public LibraryIndex {
 public:
  struct Contents {
    os::Mapping mapping;
    FileStamp stamp;
  };

  // `known` spares mapping the file again, if it has not changed since an earlier search.
  explicit LdCacheFile(const SearchSettings& settings, std::shared_ptr<const Contents> known = nullptr)
      : settings_(settings), contents_(std::move(known)) {}

  std::string_view path_of(std::string_view name) override;
  // Null if the file has not been mapped, or cannot be.
  const std::shared_ptr<const Contents>& contents() const { return contents_; }
  // The stamp of the file as it is now.
  std::optional<FileStamp> current_stamp() const;

 private:
  arena::String path() const { return below_sysroot(settings_, settings_.system->cache_path); }

  const SearchSettings& settings_;
  std::shared_ptr<const Contents> contents_;
  std::optional<LdCache> cache_;
};

}  // namespace dlgraft::link
