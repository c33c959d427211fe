// The part of traits.h that every platform on Linux has in common.
#pragma once

namespace dlgraft::platform {

// Whether paths may start with a drive letter, and have either slash.
inline constexpr bool has_drives = false;
inline constexpr bool has_forks = true;
// Whether files can be mapped over a part of a range. Prepared images, memfds and huge pages all take that.
inline constexpr bool has_mmap = true;
// Whether the system loader loads DLLs. If not it loads ELF, and there is a C library for ELF plugins to use.
inline constexpr bool has_system_dlls = false;

}  // namespace dlgraft::platform
