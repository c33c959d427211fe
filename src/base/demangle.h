#pragma once

#include <string>
#include <string_view>

// An alias needs its target's symbol, which would otherwise depend on the C++ runtime.
#define DLGRAFT_DEMANGLE_CXX "_ZN7dlgraft12demangle_cxxE"

namespace dlgraft {

// A C++ name as its source had it; not yet printable. Any other name comes back as it is, and so does one that would
// take unreasonable time or room.
std::string demangle_cxx(std::string_view name) asm(DLGRAFT_DEMANGLE_CXX);
// In the library this is another name for that function. The command replaces it with one that also knows Rust.
std::string demangle(std::string_view name);

// How many bytes the calling thread's stack has left. Only the preload library finds out, for programs that have not
// sized their stacks for dlgraft; that takes system calls that a sandbox may forbid.
size_t stack_left();

}  // namespace dlgraft
