// The one drive, which is the host's root.
#pragma once

#include <optional>
#include <string>

#include "os/file_system.h"
#include "win32/types.h"

namespace dlgraft::win32 {

inline constexpr std::string_view file_system_name = "unixfs";
inline constexpr DWORD sector_size = 512;

// The host's file system that holds a file, which need not be that of the root.
struct Volume : os::VolumeSpace {
  DWORD serial_number;
  DWORD flags;
};
std::optional<Volume> volume_of_handle(HANDLE handle);

}  // namespace dlgraft::win32
