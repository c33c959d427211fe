// The libraries of which a process can have only one copy.
#pragma once

#include <cstdint>
#include <string_view>

namespace dlgraft::link {

enum class SystemRole : uint8_t {
  none,
  core,         // libc and the system loader: always the host's
  merged,       // libpthread and its like, which glibc keeps as empty shells around libc
  companion,    // libm and the other parts of glibc, which work only with the libc that they came with
  unwinder,     // libgcc_s
  cxx_runtime,  // libstdc++, which a new namespace shares only if its search finds the host's file
};

SystemRole system_role(std::string_view soname);
// Whether every namespace uses the host's copy, if it has one.
inline bool is_always_shared(SystemRole role) { return role != SystemRole::none && role != SystemRole::cxx_runtime; }

// Whether a compiler or its start-up files refer to this symbol unasked, so that no allow-list need name it.
bool is_compiler_support(std::string_view symbol);

// Whether the loader binds this import to a function of its own, because glibc's knows nothing of dlgraft's images.
bool is_taken_over(std::string_view symbol);

}  // namespace dlgraft::link
