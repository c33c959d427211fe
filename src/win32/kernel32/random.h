#pragma once

#include <cstddef>
#include <span>

namespace dlgraft::win32 {

// From the kernel's generator. False, with the last error set, if that is out of reach.
bool fill_with_random(std::span<std::byte> buffer);

}  // namespace dlgraft::win32
