// Finding a library's file as the system's loader does, with the caller's own folders first.
#pragma once

#include "base/function_ref.h"
#include "link/files.h"
#include "link/ld_cache_file.h"
#include "link/module.h"
#include "link/search_settings.h"
#include "os/memory.h"
#include "platform/platform.h"

namespace dlgraft::link {

using platform::SearchRule;

std::string_view describe(SearchRule rule);

struct Found {
  Source source;
  SearchRule rule;
};

// The error for a library that only the file system could supply, when the options forbid opening files.
[[gnu::cold]] Error no_file_allowed(std::string_view name);

// A bundle has all its libraries at its top. So where a path that one of them names leads nowhere, the bundle's library
// of that file name stands in. Gives the path that this would have, or nothing if the requester is in no bundle.
[[gnu::cold]] arena::String path_in_bundle(std::string_view path, const Requester* requester, Files& files);

// One load's searches.
class Search : Pinned {
 public:
  using Visit = FunctionRef<bool(const arena::String& path, SearchRule rule)>;

  // Without `index`, it asks ld_cache().
  explicit Search(const SearchSettings& settings, std::shared_ptr<const LdCacheFile::Contents> known = nullptr,
                  LibraryIndex* index = nullptr)
      : settings_(settings), ld_cache_(settings_, std::move(known)), index_(index != nullptr ? *index : ld_cache_) {}

  const SearchSettings& settings() const { return settings_; }
  LdCacheFile& ld_cache() { return ld_cache_; }

  // A name with a slash is a path. A file for another CPU is passed over. If nothing is found, the error is
  // FILE_NOT_FOUND and lists where it was sought; every other error names its file.
  // With the bridge there are two searches. A requester built for another C library is served by that library's rules,
  // then by the host's. Any other is served by the host's rules, then from the other C library's system folders.
  Result<Found> find(std::string_view name, const Requester* requester);
  // The other files of the same name that the search which gave `found` would have reached next.
  [[gnu::cold]] std::vector<std::string> later_copies(std::string_view found, const Requester* requester);

  // Both call `visit` in the order of the search until it returns true, and return whether it did. for_each_candidate()
  // gives every path that `name` could have. for_each_folder() gives the folders, with an empty one where ld.so.cache
  // is asked.
  bool for_each_candidate(std::string_view name, const Requester* requester, Visit visit);
  bool for_each_folder(const Requester* requester, Visit visit);

 private:
  std::optional<arena::String> expand(std::string_view path, const Requester* owner,
                                      SearchRule rule = SearchRule::path) const;
  Result<Found> open_with_tokens(std::string_view name, const Requester* requester) const;
  Result<Found> open_path(std::string_view path, const Requester* requester) const;
  Result<Found> open_from_bundle(std::string_view path, const Requester* requester, Error failure) const;
  std::optional<Result<Source>> open_candidate(const arena::String& path) const;
  std::optional<Result<Source>> open_unusual_candidate(const arena::String& path) const;
  bool visit_archive_folders(const Requester* requester, Visit visit) const;
  struct Wanted {
    SearchRule first_rule = SearchRule::path;
    const platform::SystemProfile* built_for = nullptr;  // files for another system are passed over
  };
  Result<Found> seek(std::string_view name, const Requester* requester, Wanted wanted);
  Result<Found> seek_in_either_system(std::string_view name, const Requester* requester);
  bool is_foreign(const Requester* requester) const {
    return requester != nullptr && requester->is_foreign_to(*settings_.system);
  }
  Search& of_other_system();
  bool visit_list(std::string_view list, SearchRule rule, const Requester* owner, Visit visit) const;
  std::string_view default_folders() const;
  bool visit_rule(SearchRule rule, const Requester* requester, Visit visit) const;
  bool visit_candidates(std::string_view name, const Requester* requester, Visit visit);
  bool visit_candidates_in(const arena::String& folder, std::string_view name, SearchRule rule, Visit visit);
  bool has_hwcaps_folder(const arena::String& folder);
  Error not_found(std::string_view name, const Requester* requester);

  SearchSettings settings_;
  LdCacheFile ld_cache_;
  LibraryIndex& index_;
  mutable std::optional<arena::String> listed_folders_;
  arena::Vector<std::pair<arena::String, bool>> hwcaps_folders_seen_;
  std::shared_ptr<Search> other_;
};

}  // namespace dlgraft::link
