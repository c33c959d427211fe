#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dlgraft::win32 {

// The folder `below` HOME, as a Windows path. Nothing, with the last error set, unless it exists.
std::optional<std::string> profile_folder(std::string_view below = "");

}  // namespace dlgraft::win32
