#pragma once

#include <string>
#include <string_view>

namespace dlgraft {

// A C++ name as its source had it; not yet printable. Any other name comes back as it is, and so does one that would
// take unreasonable time or room.
std::string demangle(std::string_view name);

// How many bytes the calling thread's stack has left. Only the preload library finds out, for programs that have not
// sized their stacks for dlgraft; that takes system calls that a sandbox may forbid.
size_t stack_left();

}  // namespace dlgraft
