// Making, moving and removing files and folders by name.
#include <cerrno>
#include <cstdio>

#include "os/descriptor.h"
#include "os/file_system.h"
#include "os/process.h"
#include "win32/advapi32/access_lists.h"
#include "win32/kernel32/file_facts.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD MOVEFILE_REPLACE_EXISTING = 1, MOVEFILE_COPY_ALLOWED = 2, MOVEFILE_DELAY_UNTIL_REBOOT = 4;

bool succeeded_at(const std::string& host_path, const Result<void>& result) {
  if (!result) set_path_error(result.error().system_error, host_path);
  return static_cast<bool>(result);
}

// What the name itself is, so nothing for a link.
std::optional<os::FileInfo> info_of_name(const std::string& host_path) {
  return os::link_target(host_path.c_str()) ? std::nullopt : os::file_info(host_path.c_str());
}

// The error that Windows gives for deleting or replacing the file, where the host would allow it.
ErrorCode objection_to_deleting(const std::string& host_path) {
  const auto info = info_of_name(host_path);
  if (!info) return ERROR_SUCCESS;
  if (info->kind == os::FileKind::directory || forbids_writing(info->permissions)) return ERROR_ACCESS_DENIED;
  return SharedFile::may_be_deleted(info->id) ? ERROR_SUCCESS : ERROR_SHARING_VIOLATION;
}

template <typename Char, bool (*action)(std::string_view)>
BOOL on_path(const Char* path) {
  return action(narrow(path));
}

bool create_folder_with(std::string_view path, uint32_t permissions) {
  const auto on_host = host_path(path);
  return on_host && succeeded_at(*on_host, os::make_directory(on_host->c_str(), permissions));
}

template <typename Char>
BOOL create_secured_folder(const Char* path, const void* attributes) {
  return create_folder_with(narrow(path), keeps_others_out(attributes) ? 0700 : 0777);
}

template <typename Char>
BOOL move_ex(const Char* from, const Char* to, DWORD flags) {
  if (flags & MOVEFILE_DELAY_UNTIL_REBOOT) return failure(ERROR_NOT_SUPPORTED);
  const bool replace = (flags & MOVEFILE_REPLACE_EXISTING) != 0;
  if (move_file(narrow(from), narrow(to), replace)) return TRUE;
  return last_error() == ERROR_NOT_SAME_DEVICE && (flags & MOVEFILE_COPY_ALLOWED) &&
         copy_file(narrow(from), narrow(to), replace) && delete_file(narrow(from));
}

template <typename Char>
BOOL move(const Char* from, const Char* to) {
  return move_ex(from, to, MOVEFILE_COPY_ALLOWED);
}

template <typename Char>
BOOL replace_file(const Char* replaced, const Char* replacement, const Char* backup) {
  for (const Char* path : {replaced, replacement}) {
    if (!FileObject::open(narrow(path), {.rights = 0})) return FALSE;
  }
  return (backup == nullptr || move_ex(replaced, backup, MOVEFILE_REPLACE_EXISTING)) &&
         move_ex(replacement, replaced, MOVEFILE_REPLACE_EXISTING);
}

template <typename Char>
BOOL create_hard_link(const Char* path, const Char* existing) {
  const auto from = host_path(narrow(existing));
  return from && link_host_file(*from, narrow(path), false);
}

template <typename Char>
BOOL create_symbolic_link(const Char* path, const Char* target) {
  const auto leads_to = host_link_target(narrow(target));
  const auto link = leads_to ? host_path(narrow(path)) : std::nullopt;
  return link && succeeded_at(*link, os::make_symbolic_link(leads_to->c_str(), link->c_str()));
}

template <typename Char>
UINT get_temporary_name(const Char* folder, const Char* prefix, UINT unique, Char* buffer) {
  const auto on_host = host_path(narrow(folder));
  const auto info = on_host ? os::file_info(on_host->c_str()) : std::nullopt;
  if (!info || info->kind != os::FileKind::directory) return failure(ERROR_DIRECTORY);
  std::string stem = narrow(folder);
  if (!stem.ends_with('\\')) stem += '\\';
  stem += to_utf8(to_utf16(narrow(prefix)).substr(0, 3));

  constexpr UINT numbers = 0xffff;
  unique &= numbers;
  const auto first = static_cast<UINT>(os::monotonic_ns() % numbers);
  for (UINT tried = 0; tried < numbers; ++tried) {
    const UINT number = unique != 0 ? unique : (first + tried) % numbers + 1;
    char ending[16];
    std::snprintf(ending, sizeof ending, "%X.tmp", number);
    if (copy_or_measure(stem + ending, buffer, MAX_PATH) >= MAX_PATH) return failure(ERROR_BUFFER_OVERFLOW);
    if (unique != 0 || FileObject::open(stem + ending, {.disposition = Disposition::create_new})) return number;
    if (last_error() != ERROR_FILE_EXISTS) break;
  }
  return 0;
}

}  // namespace

bool delete_file(std::string_view path) {
  const auto on_host = host_path(path);
  if (!on_host) return false;
  if (const ErrorCode objection = objection_to_deleting(*on_host)) return failure(objection);
  return succeeded_at(*on_host, os::remove_file(on_host->c_str()));
}

bool move_file(std::string_view from, std::string_view to, bool replace) {
  const auto source = host_path(from);
  if (!source) return false;
  if (!os::name_exists(source->c_str())) {
    set_path_error(ENOENT, *source);
    return false;
  }
  if (const auto info = info_of_name(*source); info && !SharedFile::may_be_deleted(info->id)) {
    return failure(ERROR_SHARING_VIOLATION);
  }
  return rename_host_file(*source, to, replace ? Replace::if_unused : Replace::never);
}

bool rename_host_file(const std::string& source, std::string_view to, Replace replace) {
  auto target = host_path(to);
  if (!target) return false;
  if (source == *target) {
    // Only the letter case is to change.
    const std::string spelled = full_path(to);
    target = join_path(directory_of(source), spelled.substr(spelled.rfind('\\') + 1));
    if (source == *target || source.ends_with('/')) return true;
  } else if (replace == Replace::if_unused && objection_to_deleting(*target) != ERROR_SUCCESS) {
    return failure(ERROR_ACCESS_DENIED);
  }
  return succeeded_at(*target, os::rename_file(source.c_str(), target->c_str(), replace != Replace::never));
}

bool link_host_file(const std::string& source, std::string_view to, bool replace) {
  const auto target = host_path(to);
  if (!target) return false;
  if (replace && os::name_exists(target->c_str())) {
    if (source == *target) return true;
    if (!delete_file(to)) return false;
  }
  return succeeded_at(os::name_exists(source.c_str()) ? *target : source,
                      os::make_hard_link(source.c_str(), target->c_str()));
}

bool create_folder(std::string_view path) { return create_folder_with(path, 0777); }

bool remove_folder(std::string_view path) {
  const auto on_host = host_path(path);
  if (!on_host) return false;
  const auto info = os::file_info(on_host->c_str());
  if (info && info->kind != os::FileKind::directory) return failure(ERROR_DIRECTORY);
  const bool is_link = os::link_target(on_host->c_str()).has_value();
  return succeeded_at(*on_host, (is_link ? os::remove_file : os::remove_directory)(on_host->c_str()));
}

bool set_current_folder(std::string_view path) {
  const auto on_host = host_path(path);
  if (!on_host) return false;
  const auto info = os::file_info(on_host->c_str());
  if (info && info->kind != os::FileKind::directory) return failure(ERROR_DIRECTORY);
  return succeeded_at(*on_host, os::change_directory(on_host->c_str()));
}

WIN32_EXPORT_AS(kernel32, DeleteFileA, on_path<char, delete_file>);
WIN32_EXPORT_AS(kernel32, DeleteFileW, on_path<WCHAR, delete_file>);
WIN32_EXPORT_A_AND_W(kernel32, CreateDirectory, create_secured_folder);
WIN32_EXPORT_AS(kernel32, RemoveDirectoryA, on_path<char, remove_folder>);
WIN32_EXPORT_AS(kernel32, RemoveDirectoryW, on_path<WCHAR, remove_folder>);
WIN32_EXPORT_AS(kernel32, SetCurrentDirectoryA, on_path<char, set_current_folder>);
WIN32_EXPORT_AS(kernel32, SetCurrentDirectoryW, on_path<WCHAR, set_current_folder>);
WIN32_EXPORT_A_AND_W(kernel32, MoveFile, move);
WIN32_EXPORT_A_AND_W(kernel32, MoveFileEx, move_ex);
WIN32_EXPORT_A_AND_W(kernel32, ReplaceFile, replace_file);
WIN32_EXPORT_A_AND_W(kernel32, CreateHardLink, create_hard_link);
WIN32_EXPORT_A_AND_W(kernel32, CreateSymbolicLink, create_symbolic_link);
WIN32_EXPORT_A_AND_W(kernel32, GetTempFileName, get_temporary_name);

}  // namespace dlgraft::win32
