#include "link/plugin_folder.h"

#include <algorithm>

#include "os/file.h"

namespace dlgraft::link {
namespace {

bool is_plugin_name(std::string_view name) {
  if (name.starts_with('.')) return false;
  constexpr std::string_view dll = ".dll";
  const auto is_same_letter = [](char actual, char lower) {
    return actual == lower || (lower != '.' && actual == lower - 'a' + 'A');
  };
  if (name.size() > dll.size() && std::ranges::equal(name.substr(name.size() - dll.size()), dll, is_same_letter))
    return true;
  for (size_t dot = 0; (dot = name.rfind('.')) != std::string_view::npos; name = name.substr(0, dot)) {
    const std::string_view suffix = name.substr(dot + 1);
    if (suffix == "so") return true;
    if (suffix.empty() || suffix.find_first_not_of("0123456789") != std::string_view::npos) break;
  }
  return false;
}

}  // namespace

bool is_folder(const char* path) {
  const auto info = os::file_info(path);
  return info && info->kind == os::FileKind::directory;
}

Result<std::vector<std::string>> plugins_in(const char* directory) {
  DLGRAFT_TRY_ASSIGN(const auto names, about(directory, os::list_directory(directory)));
  std::vector<std::string> paths;
  std::vector<os::FileId> seen;
  for (const std::string& name : names) {
    if (!is_plugin_name(name)) continue;
    std::string path = join_path(directory, name);
    // A dangling link stays in, for its load to report.
    if (const auto info = os::file_info(path.c_str())) {
      if (std::ranges::find(seen, info->id) != seen.end()) continue;
      seen.push_back(info->id);
    }
    paths.push_back(std::move(path));
  }
  return paths;
}

}  // namespace dlgraft::link
