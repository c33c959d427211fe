#include "link/pe/search.h"

#include <algorithm>
#include <cerrno>

#include "link/pe/image.h"
#include "pe/names.h"

namespace dlgraft::link {
namespace {

struct Folder {
  std::string path;
  SearchRule rule;
};

std::vector<Folder> folders_for(const Requester* requester, const SearchSettings& settings) {
  std::vector<Folder> folders;
  const auto add = [&](std::string_view path, SearchRule rule) {
    const auto is_same = [&](const Folder& folder) { return folder.path == path; };
    if (!path.empty() && std::none_of(folders.begin(), folders.end(), is_same))
      folders.push_back({std::string(path), rule});
  };
  for (const std::string& path : settings.option_folders) add(path, SearchRule::option);
  for (const Requester* above = requester; above != nullptr && !above->is_program; above = above->parent.get()) {
    add(above->origin, SearchRule::beside);
  }
  Search(settings).for_each_folder(nullptr, [&](std::string_view path, SearchRule rule) {
    if (rule == SearchRule::library_path) add(path, rule);
    return rule == SearchRule::cache;
  });
  return folders;
}

// Listing the folder is the last resort, since it may be large.
std::optional<std::string> path_in(const std::string& folder, std::string_view name) {
  for (std::string path : {join_path(folder, name), join_path(folder, pe::lower_case(name))}) {
    if (os::file_info(path.c_str())) return path;
  }
  if (const auto entries = os::list_directory(folder.c_str())) {
    for (const std::string& entry : *entries) {
      if (pe::same_name(entry, name)) return join_path(folder, entry);
    }
  }
  return std::nullopt;
}

Error not_found(std::string_view name, const std::vector<Folder>& folders) {
  Error error = fail(DLGRAFT_ERROR_FILE_NOT_FOUND, Untrusted{name}, ": no such file",
                     folders.empty() ? ", and no search path was given" : "; it was sought in");
  for (const Folder& folder : folders)
    append(error.message, "\n    ", describe(folder.rule), ": ", Untrusted{folder.path});
  error.system_error = ENOENT;
  return error;
}

}  // namespace

Result<Found> find_dll(std::string_view name, const Requester* requester, const SearchSettings& settings) {
  if (name.starts_with('/')) {
    DLGRAFT_TRY_ASSIGN(Source source, about(name, Source::open(name)));
    return Found{std::move(source), SearchRule::path};
  }
  const std::vector<Folder> folders = folders_for(requester, settings);
  std::optional<Error> passed_over;
  for (const Folder& folder : folders) {
    const auto path = path_in(folder.path, name);
    if (!path) continue;
    DLGRAFT_TRY_ASSIGN(Source source, about(*path, Source::open(*path)));
    auto headers = read_pe_headers(source, settings.architecture);
    if (headers || headers.error().code != DLGRAFT_ERROR_WRONG_ARCHITECTURE)
      return Found{std::move(source), folder.rule};
    if (!passed_over) passed_over = headers.take_error().about(*path);
  }
  return passed_over ? std::move(*passed_over) : not_found(name, folders);
}

}  // namespace dlgraft::link
