// The libraries of which a process can have only one copy.
#pragma once

#include <algorithm>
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

// The imports that the loader binds to functions of its own, because glibc's know nothing of dlgraft's images.
inline constexpr char taken_over[][25] = {"dlopen",
                                          "dlmopen",
                                          "dlclose",
                                          "dlsym",
                                          "dlvsym",
                                          "dlerror",
                                          "dladdr",
                                          "dladdr1",
                                          "dlinfo",
                                          "dl_iterate_phdr",
                                          "_dl_find_object",
                                          "__tls_get_addr",
                                          "__cxa_thread_atexit",
                                          "__cxa_thread_atexit_impl"};

constexpr bool is_taken_over(std::string_view symbol) {
  return std::ranges::any_of(taken_over, [&](const char* name) { return symbol == name; });
}

}  // namespace dlgraft::link
