// The version of Windows that dlgraft claims to be.
#pragma once

#include "win32/types.h"

namespace dlgraft::win32 {

// Windows 10, version 22H2, on a workstation.
inline constexpr DWORD major_version = 10, minor_version = 0, build_number = 19045, platform_nt = 2;
inline constexpr BYTE workstation = 1;

template <typename Char>
struct Version {
  DWORD size, major, minor, build, platform;
  Char service_pack[128];
  // Only in the longer form.
  WORD service_pack_major, service_pack_minor, suites;
  BYTE product_type, reserved;

  void fill() {
    const Version ours{size, major_version, minor_version, build_number, platform_nt, {}, 0, 0, 0, workstation, 0};
    std::memcpy(this, &ours, size == sizeof ours ? size : offsetof(Version, service_pack_major));
  }
};

}  // namespace dlgraft::win32
