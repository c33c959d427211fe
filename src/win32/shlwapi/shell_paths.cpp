// The older path functions, whose buffers hold MAX_PATH characters.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "os/file.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/pathcch/path_text.h"
#include "win32/shlwapi/path_facts.h"

namespace dlgraft::win32 {
namespace {

template <typename Char>
std::u16string wide_path(const Char* path) {
  return to_utf16(narrow(path));
}

// The place in `path` that `offset` of its wide form stands for.
template <typename Char>
Char* place_in_path(Char* path, size_t offset) {
  return path != nullptr ? path + text_as<Char>(to_utf8(wide_path(path).substr(0, offset))).size() : nullptr;
}

template <typename Char>
BOOL store_path(path_text::View path, Char* buffer) {
  return buffer != nullptr && copy_or_measure(to_utf8(path), buffer, MAX_PATH) < MAX_PATH;
}

template <typename Char>
BOOL path_exists(const Char* path) {
  return info_of_path(narrow(path)).has_value();
}

template <typename Char>
BOOL path_is_folder(const Char* path) {
  constexpr BOOL FILE_ATTRIBUTE_DIRECTORY = 0x10;
  const auto info = info_of_path(narrow(path));
  return info && info->kind == os::FileKind::directory ? FILE_ATTRIBUTE_DIRECTORY : FALSE;
}

// A host path counts as relative, as any that starts with a slash does on Windows.
template <typename Char>
BOOL path_is_relative(const Char* path) {
  return path == nullptr || *path == 0 || (*path != '\\' && path[1] != ':');
}

template <typename Char>
BOOL path_is_root(const Char* path) {
  return path_text::is_root(wide_path(path));
}

template <typename Char>
BOOL path_is_unc(const Char* path) {
  return path_text::server_offset(wide_path(path)) != 0;
}

template <typename Char>
Char* path_extension(Char* path) {
  return place_in_path(path, path_text::extension_offset(wide_path(path)));
}

// A separator at the very end belongs to the name.
template <typename Char>
Char* path_file_name(Char* path) {
  Char* name = path;
  for (Char* at = path; at != nullptr && *at != 0; ++at) {
    if ((*at == '\\' || *at == '/' || *at == ':') && at[1] != 0 && at[1] != '\\' && at[1] != '/') name = at + 1;
  }
  return name;
}

template <typename Char>
Char* path_after_root(Char* path) {
  const std::u16string root = wide_path(path).substr(0, path_text::root_length(wide_path(path)));
  return root.size() > 1 && root.ends_with('\\') ? place_in_path(path, root.size()) : nullptr;
}

template <typename Char>
void path_strip_folders(Char* path) {
  if (path != nullptr)
    std::memmove(path, path_file_name(path),
                 (std::basic_string_view<Char>(path_file_name(path)).size() + 1) * sizeof(Char));
}

template <typename Char>
void path_remove_extension(Char* path) {
  store_if_wanted(path_extension(path), 0);
}

template <typename Char>
BOOL path_remove_file(Char* path) {
  Char* end = place_in_path(path, path_text::folder_length(wide_path(path)));
  return end != nullptr && std::exchange(*end, 0) != 0;
}

template <typename Char>
Char* path_add_backslash(Char* path) {
  const std::u16string text = wide_path(path);
  if (!text.empty() && !text.ends_with('\\') && !store_path(text + u'\\', path)) return nullptr;
  return place_in_path(path, text.npos);
}

template <typename Char>
Char* path_remove_backslash(Char* path) {
  if (path == nullptr || *path == 0) return path;
  Char* last = path + std::basic_string_view<Char>(path).size() - 1;
  if (*last == '\\' && !path_is_root(path)) *last = 0;
  return last;
}

template <typename Char>
BOOL path_rename_extension(Char* path, const Char* extension) {
  const std::u16string text = wide_path(path);
  return store_path(text.substr(0, path_text::extension_offset(text)) + wide_path(extension), path);
}

template <typename Char>
BOOL path_add_extension(Char* path, const Char* extension) {
  return path != nullptr && *path_extension(path) == 0 &&
         store_path(wide_path(path) + (extension != nullptr ? wide_path(extension) : u".exe"), path);
}

template <typename Char>
Char* path_combine(Char* buffer, const Char* base, const Char* more) {
  const std::u16string path = path_text::without_dots(path_text::combined(wide_path(base), wide_path(more)));
  store_if_wanted(buffer, 0);
  return (base != nullptr || more != nullptr) && store_path(path, buffer) ? buffer : nullptr;
}

template <typename Char>
BOOL path_canonicalize(Char* buffer, const Char* path) {
  return path_combine<Char>(buffer, path, nullptr) != nullptr ? TRUE : failure(ERROR_INVALID_PARAMETER, FALSE);
}

template <typename Char>
BOOL path_append(Char* path, const Char* more) {
  if (more == nullptr) return FALSE;
  return path_combine(path, path, *more == '\\' && !path_is_unc(more) ? more + 1 : more) != nullptr;
}

template <typename Char>
BOOL path_matches(const Char* path, const Char* patterns) {
  const std::string all = narrow(patterns);
  for (std::string_view rest = all; !rest.empty();) {
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
    if (matches_wildcards(to_utf16(take_field(rest, ";")), wide_path(path))) return TRUE;
  }
  return FALSE;
}

}  // namespace

WIN32_EXPORT_A_AND_W(shlwapi, PathFileExists, path_exists);
WIN32_EXPORT_A_AND_W(shlwapi, PathIsDirectory, path_is_folder);
WIN32_EXPORT_A_AND_W(shlwapi, PathIsRelative, path_is_relative);
WIN32_EXPORT_A_AND_W(shlwapi, PathIsRoot, path_is_root);
WIN32_EXPORT_A_AND_W(shlwapi, PathIsUNC, path_is_unc);
WIN32_EXPORT_A_AND_W(shlwapi, PathFindExtension, path_extension);
WIN32_EXPORT_A_AND_W(shlwapi, PathFindFileName, path_file_name);
WIN32_EXPORT_A_AND_W(shlwapi, PathSkipRoot, path_after_root);
WIN32_EXPORT_A_AND_W(shlwapi, PathStripPath, path_strip_folders);
WIN32_EXPORT_A_AND_W(shlwapi, PathRemoveExtension, path_remove_extension);
WIN32_EXPORT_A_AND_W(shlwapi, PathRemoveFileSpec, path_remove_file);
WIN32_EXPORT_A_AND_W(shlwapi, PathAddBackslash, path_add_backslash);
WIN32_EXPORT_A_AND_W(shlwapi, PathRemoveBackslash, path_remove_backslash);
WIN32_EXPORT_A_AND_W(shlwapi, PathRenameExtension, path_rename_extension);
WIN32_EXPORT_A_AND_W(shlwapi, PathAddExtension, path_add_extension);
WIN32_EXPORT_A_AND_W(shlwapi, PathCombine, path_combine);
WIN32_EXPORT_A_AND_W(shlwapi, PathCanonicalize, path_canonicalize);
WIN32_EXPORT_A_AND_W(shlwapi, PathAppend, path_append);
WIN32_EXPORT_A_AND_W(shlwapi, PathMatchSpec, path_matches);

}  // namespace dlgraft::win32
