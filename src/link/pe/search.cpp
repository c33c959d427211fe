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
std::optional<std::string> path_in(std::string_view folder, std::string_view name, Files& files) {
  for (std::string path : {join_path(folder, name), join_path(folder, pe::lower_case(name))}) {
    if (files.examine(path)) return path;
  }
  // A file system with drives has no regard for letter case itself.
  if (platform::has_drives && files.is_plain(folder)) return std::nullopt;
  const auto entries = files.list(folder);
  // Opening a path in a damaged archive tells what is wrong with it.
  if (!entries) return entries.error().system_error == 0 ? std::optional(join_path(folder, name)) : std::nullopt;
  for (const std::string& entry : *entries) {
    if (pe::same_name(entry, name)) return join_path(folder, entry);
  }
  return std::nullopt;
}

// The Windows runtime has spelled a path as the disk does, but cannot see into archives. Nothing unless it leads into
// one, in some letter case.
std::optional<std::string> spelled_as_in_archive(std::string_view path, Files& files) {
  const auto inner = files.part_in_archive(path);
  if (!inner) return std::nullopt;
  std::string spelled(path.substr(0, path.size() - inner->size()));
  for (std::string_view rest = *inner; !rest.empty();) {
    const std::string_view name = take_field(rest, path_separators);
    if (name.empty()) continue;
    auto next = path_in(spelled, name, files);
    if (!next) return std::nullopt;
    spelled = std::move(*next);
  }
  return spelled;
}

Result<Found> open_path(std::string_view path, const Requester* requester, Files& files) {
  auto source = is_on_other_drive(path) ? Source::open_error(ENOENT) : files.open(path);
  if (source) return Found{std::move(*source), SearchRule::path};
  if (source.error().code != DLGRAFT_ERROR_FILE_NOT_FOUND) return source.take_failure().about(path);
  if (const auto entry = entry_for_dll_path(path, requester, files)) {
    DLGRAFT_TRY_ASSIGN(Source found, about(*entry, files.open(*entry)));
    return Found{std::move(found), pe::same_name(*entry, path) ? SearchRule::path : SearchRule::beside};
  }
  return files.opens_files() || files.is_in_archive(path) ? source.take_error().about(path) : no_file_allowed(path);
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

std::optional<std::string> entry_for_dll_path(std::string_view path, const Requester* requester, Files& files) {
  auto entry = spelled_as_in_archive(path, files);
  return entry ? entry : spelled_as_in_archive(path_in_bundle(path, requester, files), files);
}

Result<Found> find_dll(std::string_view name, const Requester* requester, const SearchSettings& settings) {
  Files& files = *settings.files;
  if (is_dll_path(name)) return open_path(name, requester, files);
  const std::vector<Folder> folders = folders_for(requester, settings);
  std::optional<Error> passed_over;
  for (const Folder& folder : folders) {
    const auto path = path_in(spelled_as_in_archive(folder.path, files).value_or(folder.path), name, files);
    if (!path) continue;
    DLGRAFT_TRY_ASSIGN(Source source, about(*path, files.open(*path)));
    auto headers = read_pe_headers(source, settings.architecture);
    if (headers || headers.error().code != DLGRAFT_ERROR_WRONG_ARCHITECTURE)
      return Found{std::move(source), folder.rule};
    if (!passed_over) passed_over = headers.take_error().about(*path);
  }
  if (passed_over) return std::move(*passed_over);
  return files.opens_files() ? not_found(name, folders) : no_file_allowed(name);
}

}  // namespace dlgraft::link
