#include "win32/userenv/profile.h"

#include "base/text.h"
#include "os/file.h"
#include "win32/answers.h"
#include "win32/kernel32/environment.h"
#include "win32/kernel32/paths.h"

namespace dlgraft::win32 {
namespace {

template <typename Char>
BOOL get_profile_folder(HANDLE /*token*/, Char* buffer, DWORD* size) {
  const auto folder = profile_folder();
  if (!folder || !copy_and_update_size(*folder, buffer, size, ERROR_INSUFFICIENT_BUFFER)) return FALSE;
  ++*size;
  return TRUE;
}

}  // namespace

std::optional<std::string> profile_folder(std::string_view below) {
  const std::string home = environment_value("HOME").value_or("");
  const std::string folder = below.empty() ? home : join_path(home, below);
  const auto info = home.starts_with('/') ? os::file_info(folder.c_str()) : std::nullopt;
  if (!info || info->kind != os::FileKind::directory) return failure(ERROR_FILE_NOT_FOUND);
  return windows_path(folder);
}

WIN32_EXPORT_A_AND_W(userenv, GetUserProfileDirectory, get_profile_folder);
WIN32_EXPORT_BOTH_AS(userenv, GetProfilesDirectory, fails_with<ERROR_FILE_NOT_FOUND>);
WIN32_EXPORT_BOTH_AS(userenv, GetAllUsersProfileDirectory, fails_with<ERROR_FILE_NOT_FOUND>);

}  // namespace dlgraft::win32
