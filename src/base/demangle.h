#pragma once

#include <string>
#include <string_view>

namespace dlgraft {

// A C++ name as its source had it; not yet printable. Any other name comes back as it is, and so does one that would
// take unreasonable time or room.
std::string demangle(std::string_view name);

}  // namespace dlgraft
