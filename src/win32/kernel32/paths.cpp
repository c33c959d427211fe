#include "win32/kernel32/paths.h"

#include <algorithm>
#include <cerrno>

#include "os/file_system.h"
#include "os/process.h"
#include "win32/kernel32/environment.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr std::string_view verbatim_prefix = R"(\\?\)", device_prefix = R"(\\.\)";

bool same_name(std::string_view a, std::string_view b) { return compare_ignoring_case(to_utf16(a), to_utf16(b)) == 0; }
bool has_drive(std::string_view path) { return path.size() >= 2 && path[1] == ':' && path[0] != '\\'; }
bool is_on_host_drive(std::string_view path) { return has_drive(path) && (path[0] == 'Z' || path[0] == 'z'); }

std::string with_separator(std::string_view path, char separator) {
  std::string out(path);
  std::replace(out.begin(), out.end(), separator == '/' ? '\\' : '/', separator);
  return out;
}

// `root` followed by the parts of `rest`, which cannot climb out of it.
std::string normalised(std::string root, std::string_view rest) {
  const size_t root_size = root.size();
  std::string path = std::move(root);
  const bool ends_with_separator = rest.ends_with('\\');
  while (!rest.empty()) {
    const std::string_view part = take_field(rest, "\\");
    if (part == "..") {
      if (path.size() > root_size) path.resize(path.rfind('\\'));
    } else if (!part.empty() && part != ".") {
      append(path, "\\", part);
    }
  }
  if (ends_with_separator || (path.size() == root_size && has_drive(path))) path += '\\';
  while (path.size() > root_size && (path.back() == '.' || path.back() == ' ')) path.pop_back();
  return path;
}

// Spells each part of `path` as the disk does, for as long as they exist.
std::string as_spelled_on_disk(const std::string& path) {
  if (path == "/" || os::name_exists(path.c_str())) return path;
  const std::string folder = as_spelled_on_disk(std::string(directory_of(path)));
  const std::string_view name = file_name_of(path);
  if (folder != directory_of(path) && os::name_exists(join_path(folder, name).c_str())) return join_path(folder, name);
  if (const auto names = os::list_directory(folder.c_str())) {
    const std::u16string sought = to_utf16(name);
    for (const std::string& candidate : *names) {
      if (compare_ignoring_case(to_utf16(candidate), sought) == 0) return join_path(folder, candidate);
    }
  }
  return join_path(folder, name);
}

bool matches_exactly(std::u16string_view pattern, std::u16string_view name) {
  size_t in_pattern = 0;
  size_t after_star = std::u16string_view::npos;
  size_t star_took_until = 0;
  for (size_t in_name = 0; in_name < name.size();) {
    const char16_t wanted = in_pattern < pattern.size() ? pattern[in_pattern] : u'\0';
    if (wanted == '*') {
      after_star = ++in_pattern;
      star_took_until = in_name;
    } else if (wanted == '?' || to_upper(wanted) == to_upper(name[in_name])) {
      ++in_pattern;
      ++in_name;
    } else if (after_star != std::u16string_view::npos) {
      in_pattern = after_star;
      in_name = ++star_took_until;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of(u"*?", in_pattern) == std::u16string_view::npos;
}

// No file has a short name, so both forms of a path are the path itself.
template <typename Char>
DWORD get_same_path(const Char* path, Char* buffer, DWORD capacity) {
  const std::string given = narrow(path);
  const auto on_host = host_path(given);
  if (!on_host) return 0;
  if (os::name_exists(on_host->c_str())) return copy_or_measure(given, buffer, capacity);
  set_path_error(ENOENT, *on_host);
  return 0;
}

template <typename Char>
DWORD get_current_folder(DWORD capacity, Char* buffer) {
  return copy_or_measure(windows_path(os::working_directory()), buffer, capacity);
}

// The folders of a list. A list of the host's, such as its PATH, has colons between them.
std::vector<std::string> folders_in_list(std::string_view list) {
  std::vector<std::string> folders;
  while (!list.empty()) {
    const std::string_view folder = take_field(list, list.starts_with('/') ? ":;" : ";");
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

template <typename Char>
DWORD search_path(const Char* list, const Char* given, const Char* extension, DWORD capacity, Char* buffer,
                  Char** file_part) {
  std::string name = with_separator(narrow(given), '\\');
  if (name.find_first_not_of(' ') == std::string::npos) return failure(ERROR_INVALID_PARAMETER);
  if (name.find('.', name.rfind('\\') + 1) == std::string::npos) name += narrow(extension);
  std::vector<std::string> folders = folders_in_list(list ? narrow(list) : environment_value("PATH").value_or(""));
  if (list == nullptr)
    folders.insert(folders.begin(), {std::string(directory_of(os::executable_path().value_or("/"))), "."});
  const bool says_where =
      has_drive(name) || name.starts_with('\\') || name.starts_with(".\\") || name.starts_with("..\\");
  if (says_where) folders = {""};
  for (const std::string& folder : folders) {
    const std::string candidate = says_where ? name : concat(folder, "\\", name);
    const auto on_host = host_path(candidate);
    if (on_host && os::file_info(on_host->c_str())) {
      return get_full_path(text_as<Char>(candidate).c_str(), capacity, buffer, file_part);
    }
  }
  return failure(ERROR_FILE_NOT_FOUND);
}

template <typename Char>
BOOL searches_current_folder(const Char* program) {
  return narrow(program).find('\\') != std::string::npos || !environment_value("NoDefaultCurrentDirectoryInExePath");
}

}  // namespace

const char* host_device(std::string_view name) {
  if (name.size() > 7) return nullptr;
  if (same_name(name, "NUL")) return "/dev/null";
  if (same_name(name, "CON") || same_name(name, "CONIN$") || same_name(name, "CONOUT$")) return "/dev/tty";
  return nullptr;
}

template <typename Char>
DWORD get_full_path(const Char* path, DWORD capacity, Char* buffer, Char** file_part) {
  store_if_wanted(file_part, nullptr);
  const std::string given = narrow(path);
  if (given.find_first_not_of(' ') == std::string::npos) return failure(ERROR_INVALID_NAME);
  const DWORD length = copy_or_measure(full_path(given), buffer, capacity);
  if (buffer != nullptr && length < capacity && buffer[length - 1] != '\\') {
    store_if_wanted(file_part, buffer + std::basic_string_view<Char>(buffer, length).rfind('\\') + 1);
  }
  return length;
}

template DWORD get_full_path(const WCHAR*, DWORD, WCHAR*, WCHAR**);

std::string windows_path(std::string_view absolute_host_path) {
  return "Z:" + with_separator(absolute_host_path, '\\');
}

std::string full_path(std::string_view path) {
  if (path.starts_with(verbatim_prefix)) return std::string(path);
  const std::string spelled = with_separator(path, '\\');
  std::string_view rest = spelled;
  if (rest.starts_with(verbatim_prefix) || rest.starts_with(device_prefix)) {
    return normalised(spelled.substr(0, 3), rest.substr(3));
  }
  // "//a" is a host path, where a doubled slash means nothing.
  if (rest.starts_with("\\\\") && !path.starts_with("//")) {
    const size_t share_end = std::min(rest.find('\\', rest.find('\\', 2) + 1), rest.size());
    return normalised(spelled.substr(0, share_end), rest.substr(share_end));
  }
  if (host_device(rest) != nullptr) return concat(device_prefix, rest);

  const std::string drive = has_drive(rest) ? spelled.substr(0, 2) : "Z:";
  if (has_drive(rest)) rest.remove_prefix(2);
  if (rest.starts_with('\\') || !is_on_host_drive(drive)) return normalised(drive, rest);
  return normalised(drive, concat(with_separator(os::working_directory(), '\\'), rest.empty() ? "" : "\\", rest));
}

std::optional<std::string> host_path(std::string_view path) {
  if (path.empty()) return failure(ERROR_PATH_NOT_FOUND);
  const std::string full = full_path(path);
  std::string_view rest = full;
  if (rest.starts_with(verbatim_prefix) || rest.starts_with(device_prefix)) {
    rest.remove_prefix(device_prefix.size());
    if (const char* device = host_device(rest)) return device;
    if (!has_drive(rest)) return failure(ERROR_FILE_NOT_FOUND);
  }
  // Windows looks at the names before it looks at a disk, and Go counts on that.
  constexpr size_t longest_name = 255;
  const std::string_view name = rest.substr(rest.rfind('\\') + 1);
  if (name.size() > longest_name && text_as<WCHAR>(name).size() > longest_name) return failure(ERROR_INVALID_NAME);
  if (!is_on_host_drive(rest)) return failure(has_drive(rest) ? ERROR_PATH_NOT_FOUND : ERROR_BAD_NETPATH);
  if (rest.size() > 0x7fff) return failure(ERROR_FILENAME_EXCED_RANGE);

  std::string on_host = with_separator(rest.substr(2), '/');
  if (!on_host.starts_with('/')) on_host.insert(0, "/");
  const bool must_be_folder = on_host.size() > 1 && on_host.ends_with('/');
  while (on_host.size() > 1 && on_host.ends_with('/')) on_host.pop_back();
  on_host = as_spelled_on_disk(on_host);
  // A name that Windows forbids can be opened, since the host may have made it, but not created.
  if (file_name_of(on_host).find_first_of("*?<>|\"") != std::string::npos && !os::name_exists(on_host.c_str())) {
    return failure(ERROR_INVALID_NAME);
  }
  return must_be_folder ? on_host + "/" : on_host;
}

std::string host_path_of_module(std::string_view path) {
  if (auto on_host = host_path(path)) return *on_host;
  const std::string full = full_path(path);
  return has_drive(full) ? "/" + with_separator(full, '/') : "";
}

std::optional<std::string> host_link_target(std::string_view path) {
  const std::string spelled = with_separator(path, '/');
  return spelled.starts_with('/') || has_drive(spelled) ? host_path(path) : spelled;
}

void set_path_error(int error_number, std::string_view host_path) {
  if (host_path.size() > 1 && host_path.ends_with('/')) host_path.remove_suffix(1);
  const bool lacks_folder = error_number == ENOENT && !os::file_info(std::string(directory_of(host_path)).c_str());
  set_last_error(lacks_folder ? ERROR_PATH_NOT_FOUND : error_from_errno(error_number));
}

bool matches_wildcards(std::u16string_view pattern, std::u16string_view name) {
  if (matches_exactly(pattern, name)) return true;
  // A name without an extension counts as having an empty one, so that "*.*" matches everything.
  return name.find('.') == std::u16string_view::npos && matches_exactly(pattern, std::u16string(name) + u'.');
}

WIN32_EXPORT_A_AND_W(kernel32, GetFullPathName, get_full_path);
WIN32_EXPORT_A_AND_W(kernel32, GetLongPathName, get_same_path);
WIN32_EXPORT_A_AND_W(kernel32, GetShortPathName, get_same_path);
WIN32_EXPORT_A_AND_W(kernel32, SearchPath, search_path);
WIN32_EXPORT_A_AND_W(kernel32, NeedCurrentDirectoryForExePath, searches_current_folder);
WIN32_EXPORT_A_AND_W(kernel32, GetCurrentDirectory, get_current_folder);

}  // namespace dlgraft::win32
