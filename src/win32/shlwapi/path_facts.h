#pragma once

#include <cerrno>

#include "os/file.h"
#include "win32/kernel32/paths.h"

namespace dlgraft::win32 {

// Of the file that a DLL's path leads to. Nothing, with the last error set, if there is none.
inline std::optional<os::FileInfo> info_of_path(std::string_view path) {
  const auto on_host = host_path(path);
  const auto info = on_host ? os::file_info(on_host->c_str()) : std::nullopt;
  if (on_host && !info) set_path_error(errno, *on_host);
  return info;
}

}  // namespace dlgraft::win32
