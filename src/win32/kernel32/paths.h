// Paths as a DLL spells them. Drive Z: is the host's root, both slashes separate, and letter case is ignored where no
// name matches exactly. A host path is therefore a valid Windows path. Narrow paths are UTF-8.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "win32/types.h"

namespace dlgraft::win32 {

// The absolute path to give the host. The file need not exist. Nothing, with the last error set, for an empty path, a
// network path or another drive.
std::optional<std::string> host_path(std::string_view path);
// The same for a DLL to load, and empty where that gives nothing. No file is on another drive, but a provider or a
// bundle may stand in for one, so "C:\App\a.dll" gives "/C:/App/a.dll".
std::string host_path_of_module(std::string_view path);
// The same for what a symbolic link leads to, which stays relative if it is.
std::optional<std::string> host_link_target(std::string_view path);

// "/a/b" gives "Z:\a\b".
std::string windows_path(std::string_view absolute_host_path);
// What GetFullPathName gives: absolute, with backslashes, and without "." and "..". The disk is not consulted.
std::string full_path(std::string_view path);

// GetFullPathName itself.
template <typename Char>
DWORD get_full_path(const Char* path, DWORD capacity, Char* buffer, Char** file_part);
// The host's path for a name such as NUL. Null if it is no device.
const char* host_device(std::string_view name);

// Sets the last error for a failed call on `host_path`: unlike errno, Windows tells a missing file from a missing
// folder.
void set_path_error(int error_number, std::string_view host_path);

// Whether a file's name fits a pattern of FindFirstFile.
bool matches_wildcards(std::u16string_view pattern, std::u16string_view name);

}  // namespace dlgraft::win32
