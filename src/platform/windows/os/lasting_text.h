#pragma once

#include <string>

namespace dlgraft::os {

// A copy that lasts for good, and that equal texts share. It is for settings, which seldom change.
std::string_view lasting_text(std::string text);

}  // namespace dlgraft::os
