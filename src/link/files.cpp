#include "link/files.h"

#include <cerrno>

#include "link/archive.h"
#include "os/error.h"

namespace dlgraft::link {
namespace {

// What follows the "!/" at `mark`, if there is one. The folder at an archive's top may lack the slash, as $ORIGIN does.
std::optional<std::string_view> after_mark(std::string_view path, size_t mark) {
  const std::string_view rest = path.substr(mark);
  if (rest == "!") return "";
  return rest.starts_with('!') && is_separator(rest[1]) ? std::optional(rest.substr(2)) : std::nullopt;
}

std::string_view without_root(std::string_view path) {
  while (!path.empty() && (is_separator(path[0]) || (path.size() > 1 && path[0] == '.' && is_separator(path[1])))) {
    path.remove_prefix(1);
  }
  return path;
}

bool starts_with_path(std::string_view path, std::string_view start) {
  const auto is_same = [](char a, char b) { return a == b || (is_separator(a) && is_separator(b)); };
  return std::ranges::equal(path.substr(0, start.size()), start, is_same);
}

}  // namespace

void offer_archive(std::vector<OfferedArchive>& archives, std::string_view path, Bytes bytes) {
  const OfferedArchive offered{concat(has_drive(path) ? "" : "/", without_root(path)), bytes};
  const auto earlier = std::ranges::find(archives, offered.path, &OfferedArchive::path);
  (earlier != archives.end() ? *earlier : archives.emplace_back()) = offered;
}

bool Files::has_lacked_zlib() const {
  return std::ranges::any_of(archives_, [](const auto& archive) { return archive->has_lacked_zlib(); });
}

Result<Archive*> Files::open_archive(std::string_view path, FunctionRef<Result<Source>()> open_whole) {
  for (const auto& archive : archives_) {
    if (archive->whole().name() == path) return archive.get();
  }
  DLGRAFT_TRY_ASSIGN(Source whole, open_whole());
  DLGRAFT_TRY_ASSIGN(auto archive, Archive::read(std::move(whole), rules_.zlib));
  return archives_.emplace_back(std::move(archive)).get();
}

// An offered archive comes first, so that it takes no system call. Then comes a file that really has the name.
Result<Files::Place> Files::locate(std::string_view path) {
  if (is_plain(path)) return Place{};
  for (const OfferedArchive& offered : rules_.offered) {
    const std::string_view name = without_root(offered.path);
    // One that has no drive appears on each.
    const std::string_view rest = without_root(path.substr(has_drive(path) && !has_drive(name) ? 2 : 0));
    const auto inner = starts_with_path(rest, name) ? after_mark(rest, name.size()) : std::nullopt;
    if (!inner) continue;
    const auto from_memory = [&] { return Source::from_memory(offered.bytes, offered.path); };
    DLGRAFT_TRY_ASSIGN(Archive* const archive, open_archive(offered.path, from_memory));
    return Place{archive, *inner};
  }
  if (!rules_.opens_files) return Source::open_error(ENOENT);
  if (!rules_.opens_archives || os::file_info(arena::String(path).c_str())) return Place{};
  for (size_t mark = path.find('!'); mark != std::string_view::npos; mark = path.find('!', mark + 1)) {
    const arena::String outer(path.substr(0, mark));
    const auto inner = after_mark(path, mark);
    const auto info = inner ? os::file_info(outer.c_str()) : std::nullopt;
    if (!info || info->kind != os::FileKind::regular) continue;
    auto archive = open_archive(outer, [&] { return Source::open(outer); });
    if (archive) return Place{*archive, *inner};
    // Where a folder really has the name with the mark, the file beside it need not be an archive.
    if (!os::file_info(arena::concat(outer, "!").c_str())) return archive.take_failure();
  }
  return Place{};
}

Result<Source> Files::open_anywhere(std::string_view path) {
  DLGRAFT_TRY_ASSIGN(const Place place, locate(path));
  if (place.archive == nullptr) return Source::open(path);
  DLGRAFT_TRY_ASSIGN(const Archive::Node node, place.archive->find(place.inner_path));
  if (node.file == nullptr) return Source::folder_error();
  return place.archive->open(*node.file, arena::concat(place.archive->whole().name(), "!/", place.inner_path));
}

std::optional<Files::Facts> Files::examine(std::string_view path) {
  const auto place = locate(path);
  if (!place) return std::nullopt;
  if (place->archive == nullptr) {
    const auto info = os::file_info(arena::String(path).c_str());
    return info ? std::optional(Facts{info->kind, FileStamp::of(*info)}) : std::nullopt;
  }
  const auto node = place->archive->find(place->inner_path);
  if (!node) return std::nullopt;
  if (node->file == nullptr) return Facts{os::FileKind::directory, {}};
  const auto stamp = place->archive->stamp_of(*node->file);
  return stamp ? std::optional(Facts{os::FileKind::regular, *stamp}) : std::nullopt;
}

Result<std::vector<std::string>> Files::list(std::string_view folder) {
  DLGRAFT_TRY_ASSIGN(const Place place, locate(folder));
  if (place.archive == nullptr) return os::list_directory(arena::String(folder).c_str());
  DLGRAFT_TRY_ASSIGN(const Archive::Node node, place.archive->find(place.inner_path));
  if (node.file != nullptr) return os::system_error(ENOTDIR, "cannot list");
  return place.archive->names_in(node.path);
}

std::optional<std::string_view> Files::part_in_archive(std::string_view path) {
  const auto place = locate(path);
  return place && place->archive != nullptr ? std::optional(place->inner_path) : std::nullopt;
}

arena::String Files::bundle_around(std::string_view path) {
  const auto place = locate(path);
  if (!place || place->archive == nullptr || !place->archive->is_bundle()) return {};
  return arena::concat(place->archive->whole().name(), "!");
}

}  // namespace dlgraft::link
