// Finding a library's file as glibc does, with the caller's own folders first.
#pragma once

#include <memory>

#include "base/function_ref.h"
#include "elf/image.h"
#include "link/ld_cache.h"
#include "link/source.h"
#include "os/memory.h"

namespace dlgraft::link {

// An image that asks for another, and those that asked for it in turn. It may outlive them all.
struct Requester {
  std::string name;
  std::string origin;  // what $ORIGIN stands for; empty if the image has no folder
  std::string rpath;
  std::optional<std::string> runpath;
  bool skips_default_folders = false;
  bool is_program = false;
  std::shared_ptr<const Requester> parent;
  uint32_t depth = 0;  // how many libraries lie above it

  static Requester of(std::string name, std::string origin, const elf::Dynamic& dynamic,
                      std::shared_ptr<const Requester> parent);
};

inline constexpr uint32_t max_dependency_depth = 4096;

enum class SearchRule : uint8_t { path, option, beside, rpath, library_path, runpath, cache, default_folder };
std::string_view describe(SearchRule rule);

struct SearchSettings {
  const arch::Architecture* architecture = nullptr;
  std::span<const std::string> option_folders = {};
  std::string_view library_path = {};  // LD_LIBRARY_PATH
  std::string_view sysroot = {};       // goes before the absolute paths that images and the system name
  std::span<const std::string_view> hwcaps = {};
  std::string_view platform = {};
  bool is_privileged = false;  // then $ORIGIN and relative folders are not followed

  // For loads into this process.
  static SearchSettings of_process(std::span<const std::string> option_folders);
};

struct Found {
  Source source;
  SearchRule rule;
};

// ld.so.cache, as it was when it was mapped.
struct CacheFile {
  os::Mapping mapping;
  FileStamp stamp;
};

inline constexpr const char* ld_cache_path = "/etc/ld.so.cache";

// Spares a search the opening of ld.so.cache.
class CacheAnswers {
 public:
  // The path that ld.so.cache now has for the name; empty if that is not known.
  virtual std::string_view ld_cache_answer(std::string_view name) = 0;

 protected:
  ~CacheAnswers() = default;
};

// One load's searches.
class Search {
 public:
  using Visit = FunctionRef<bool(const std::string& path, SearchRule rule)>;

  // `known` spares mapping ld.so.cache again, if that has not changed since an earlier search.
  explicit Search(const SearchSettings& settings, std::shared_ptr<const CacheFile> known = nullptr,
                  CacheAnswers* answers = nullptr)
      : settings_(settings), cache_file_(std::move(known)), answers_(answers) {}

  const std::shared_ptr<const CacheFile>& cache_file() const { return cache_file_; }
  // What ld.so.cache has for the name; empty if nothing.
  std::string cached_path(std::string_view name);

  // A name with a slash is a path. A file for another CPU is passed over. If nothing is found, the error is
  // FILE_NOT_FOUND and lists where it was sought; every other error names its file.
  Result<Found> find(std::string_view name, const Requester* requester);
  // The other files of the same name that the search which gave `found` would have reached next.
  [[gnu::cold]] std::vector<std::string> later_copies(const std::string& found, const Requester* requester);

  // These go in order until `visit` returns true, and say whether it did. The first gives every path that `name` could
  // have. The second gives the folders, with an empty one where ld.so.cache has its turn.
  bool for_each_candidate(std::string_view name, const Requester* requester, Visit visit);
  bool for_each_folder(const Requester* requester, Visit visit);

 private:
  std::optional<std::string> expand(std::string_view path, const Requester* owner) const;
  bool visit_list(std::string_view list, SearchRule rule, const Requester* owner, Visit visit) const;
  bool has_hwcaps_folder(const std::string& folder);
  Error not_found(std::string_view name, const Requester* requester);

  SearchSettings settings_;
  std::optional<LdCache> cache_;
  std::shared_ptr<const CacheFile> cache_file_;
  CacheAnswers* answers_;
  std::vector<std::pair<std::string, bool>> hwcaps_folders_seen_;
};

}  // namespace dlgraft::link
