#include "link/plugin_folder.h"

#include <algorithm>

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

bool is_folder(std::string_view path, Files& files) {
  const auto facts = files.examine(path);
  return facts && facts->kind == os::FileKind::directory;
}

Result<std::vector<std::string>> plugins_in(std::string_view directory, Files& files) {
  DLGRAFT_TRY_ASSIGN(const auto names, about(directory, files.list(directory)));
  std::vector<std::string> paths;
  std::vector<FileKey> seen;
  for (const std::string& name : names) {
    if (!is_plugin_name(name)) continue;
    std::string path = join_path(directory, name);
    // A dangling link stays in, for its load to report.
    if (const auto facts = files.examine(path)) {
      if (std::ranges::find(seen, facts->stamp.key) != seen.end()) continue;
      seen.push_back(facts->stamp.key);
    }
    paths.push_back(std::move(path));
  }
  return paths;
}

}  // namespace dlgraft::link
