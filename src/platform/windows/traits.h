// What other code must know of this platform when it is compiled. linux_traits.h and glibc/traits.h say what each
// means.
#pragma once

namespace dlgraft::platform {

inline constexpr bool has_drives = true;
inline constexpr bool has_forks = false;
inline constexpr bool has_mmap = false;
inline constexpr bool has_system_dlls = true;
inline constexpr bool keeps_handlers_for_good = false;
inline constexpr bool has_thread_destructors = true;

}  // namespace dlgraft::platform
