// The paths that a search tries, in their order: run paths and their tokens, LD_LIBRARY_PATH, ld.so.cache, the default
// folders, and the glibc-hwcaps folders below each.
#include <algorithm>
#include <cerrno>
#include "link/search.h"

namespace dlgraft::link {
namespace {

// Removes NAME or {NAME} from the start of `text`.
bool take_token(std::string_view& text, std::string_view token) {
  const bool is_braced = text.starts_with('{');
  if (!text.substr(is_braced).starts_with(token)) return false;
  const std::string_view rest = text.substr(is_braced + token.size());
  const char next = rest.empty() ? '\0' : rest[0];
  const bool continues = next == '_' || (next >= '0' && next <= '9') || ((next | 0x20) >= 'a' && (next | 0x20) <= 'z');
  if (is_braced ? next != '}' : continues) return false;
  text = rest.substr(is_braced);
  return true;
}

[[gnu::noinline]] bool has_other_token_than_origin(std::string_view list) {
  for (size_t dollar = 0; (dollar = list.find('$')) != std::string_view::npos;) {
    list.remove_prefix(dollar + 1);
    if (!take_token(list, "ORIGIN")) return true;
  }
  return false;
}

const Requester* program_above(const Requester* requester) {
  while (requester != nullptr && !requester->is_program) requester = requester->parent.get();
  return requester;
}

// A list that exists and cannot be read has no folders.
[[gnu::noinline]] arena::String read_folder_list(const SearchSettings& settings) {
  constexpr uint64_t most_bytes = 64 << 10;
  const std::string_view below = settings.asks_system ? platform::system_prefix() : settings.loader_prefix;
  const arena::String path = path_for_cpu(settings, arena::concat(below, settings.system->folder_list_prefix), ".path");
  int error_number = 0;
  const os::File file = os::File::try_open(path.c_str(), error_number);
  if (!file) return arena::String(error_number == ENOENT ? settings.system->default_folders : "");
  const auto info = file.info();
  arena::String list(info ? std::min(info->size, most_bytes) : 0, '\0');
  const auto size = file.read_at({}, std::as_writable_bytes(std::span(list)));
  list.resize(size ? *size : 0);
  return list;
}

}  // namespace

std::string_view describe(SearchRule rule) {
  switch (rule) {
    case SearchRule::path:
      return "path";
    case SearchRule::option:
      return "search path";
    case SearchRule::beside:
      return "beside its importer";
    case SearchRule::rpath:
      return "RPATH";
    case SearchRule::library_path:
      return platform::has_system_dlls ? "Windows' order" : "LD_LIBRARY_PATH";
    case SearchRule::runpath:
      return "RUNPATH";
    case SearchRule::cache:
      return "ld.so.cache";
    case SearchRule::default_folder:
      break;
  }
  return "default folder";
}

// Replaces $ORIGIN, $LIB and $PLATFORM. Nothing if the path has one that has no value here.
std::optional<arena::String> Search::expand(std::string_view path, const Requester* owner, SearchRule rule) const {
  arena::String expanded(path.starts_with('/') ? settings_.sysroot : "");
  for (size_t dollar = 0; (dollar = path.find('$')) != std::string_view::npos;) {
    expanded += path.substr(0, dollar);
    path.remove_prefix(dollar + 1);
    if (take_token(path, "ORIGIN")) {
      // Whoever starts a set-uid program can choose its folder, by a hard link.
      if (owner == nullptr || owner->origin.empty() || (settings_.is_privileged && owner->is_program)) return {};
      expanded += owner->origin;
    } else if (take_token(path, "LIB")) {
      const bool asks_system = settings_.asks_system && rule != SearchRule::default_folder;
      const arena::String folder = asks_system ? platform::lib_folder() : "";
      folder.empty() ? append(expanded, settings_.system->lib_prefix, settings_.architecture->multiarch)
                     : append(expanded, folder);
    } else if (take_token(path, "PLATFORM")) {
      if (settings_.platform.empty()) return {};
      expanded += settings_.platform;
    } else {
      expanded += '$';
    }
  }
  expanded += path;
  return expanded;
}

bool Search::visit_list(std::string_view list, SearchRule rule, const Requester* owner, Visit visit) const {
  const platform::SystemProfile& system = *settings_.system;
  if (system.has_plain_run_paths && rule == SearchRule::rpath && has_other_token_than_origin(list)) return false;
  while (!list.empty()) {
    // To glibc an empty entry is the current folder; it is nearly always an accident of a shell script.
    const std::string_view entry =
        take_field(list, rule == SearchRule::library_path ? system.library_path_separators : system.separators);
    const auto folder = entry.empty() ? std::nullopt : expand(entry, owner, rule);
    if (folder && (!settings_.is_privileged || folder->starts_with('/')) && visit(*folder, rule)) return true;
  }
  return false;
}

// Visits the folders inside archives that the requester and its importers lie in. They are searched unasked, since a
// library's run path was written before it was put in the archive.
[[gnu::noinline]] bool Search::visit_archive_folders(const Requester* requester, Visit visit) const {
  std::string_view last;
  for (const Requester* above = requester; above != nullptr; above = above->parent.get()) {
    if (std::exchange(last, above->origin) == above->origin || !settings_.files->is_in_archive(last)) continue;
    if (visit(above->origin, SearchRule::beside)) return true;
  }
  return false;
}

std::string_view Search::default_folders() const {
  const platform::SystemProfile& system = *settings_.system;
  if (system.folder_list_prefix.empty() || !settings_.files->opens_files()) return system.default_folders;
  if (!listed_folders_) listed_folders_ = read_folder_list(settings_);
  return *listed_folders_;
}

bool Search::visit_rule(SearchRule rule, const Requester* requester, Visit visit) const {
  const bool is_plain = settings_.system->has_plain_run_paths;
  const bool has_runpath = !is_plain && requester != nullptr && requester->runpath;
  const bool has_defaults = is_plain || requester == nullptr || !requester->skips_default_folders;
  switch (rule) {
    case SearchRule::option:
      return std::ranges::any_of(settings_.option_folders,
                                 [&](std::string_view folder) { return visit(arena::String(folder), rule); });
    case SearchRule::beside:
      for (const Requester* above = requester; above != nullptr; above = above->parent.get()) {
        if (!settings_.files->is_plain(above->origin)) return visit_archive_folders(above, visit);
      }
      return false;
    case SearchRule::rpath:
      for (const Requester* owner = requester; owner != nullptr && !has_runpath; owner = owner->parent.get()) {
        if (visit_list(is_plain && owner->runpath ? *owner->runpath : owner->rpath, rule, owner, visit)) return true;
      }
      return false;
    case SearchRule::library_path:
      return visit_list(settings_.library_path, rule, program_above(requester), visit) ||
             (settings_.starting_library_path != settings_.library_path &&
              visit_list(settings_.starting_library_path, rule, program_above(requester), visit));
    case SearchRule::runpath:
      return has_runpath && visit_list(*requester->runpath, rule, requester, visit);
    case SearchRule::cache:
      return has_defaults && settings_.files->opens_files() && visit({}, rule);
    case SearchRule::default_folder:
      return has_defaults && visit_list(default_folders(), rule, nullptr, visit);
    case SearchRule::path:
      break;
  }
  return false;
}

bool Search::for_each_folder(const Requester* requester, Visit visit) {
  return std::ranges::any_of(settings_.system->search_order,
                             [&](SearchRule rule) { return visit_rule(rule, requester, visit); });
}

bool Search::has_hwcaps_folder(const arena::String& folder) {
  if (settings_.hwcaps.empty() || !settings_.system->has_hwcaps()) return false;
  for (const auto& [seen, exists] : hwcaps_folders_seen_) {
    if (seen == folder) return exists;
  }
  const bool exists = settings_.files->exists(arena::join_path(folder, settings_.system->hwcaps_folder));
  return hwcaps_folders_seen_.emplace_back(folder, exists).second;
}

bool Search::for_each_candidate(std::string_view name, const Requester* requester, Visit visit) {
  if (!is_path(name)) return visit_candidates(name, requester, visit);
  const auto path = expand(name, requester);
  return path && visit(*path, SearchRule::path);
}

bool Search::visit_candidates(std::string_view name, const Requester* requester, Visit visit) {
  return for_each_folder(requester, [&](const arena::String& folder, SearchRule rule) {
    if (rule != SearchRule::cache) return visit_candidates_in(folder, name, rule, visit);
    const std::string_view path = index_.path_of(name);
    return !path.empty() && visit(below_sysroot(settings_, path), rule);
  });
}

[[gnu::noinline]] bool Search::visit_candidates_in(const arena::String& folder, std::string_view name, SearchRule rule,
                                                   Visit visit) {
  if (has_hwcaps_folder(folder)) {
    for (const std::string_view level : settings_.hwcaps) {
      const arena::String below = arena::concat(settings_.system->hwcaps_folder, "/", level, "/", name);
      if (visit(arena::join_path(folder, below), rule)) return true;
    }
  }
  return visit(arena::join_path(folder, name), rule);
}

}  // namespace dlgraft::link
