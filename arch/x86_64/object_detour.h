// Code built with -fPIE may need variables that lie more than 4 GiB apart, such as the program's copy of stderr and
// libc's own stdout. No place for the image reaches both, so the instructions that fall short are run out of line.
#pragma once

#include "arch/object_code.h"

namespace dlgraft::arch {

inline constexpr uint8_t x86_64_detour_size = 48;

std::optional<uint64_t> write_x86_64_detour(const Detour& detour);

}  // namespace dlgraft::arch
