// How a kind of system names and finds its libraries. It is a value, and every profile is in every build, so that a
// report can judge a library for another system than the one that it runs on.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace dlgraft::platform {

// The libraries of which a process can have only one copy.
enum class SystemRole : uint8_t {
  none,
  core,         // libc and the system loader: always the host's
  merged,       // libpthread and its like, which are empty shells around libc
  companion,    // libm and the other parts of the C library, which work only with the libc that they came with
  unwinder,     // libgcc_s
  cxx_runtime,  // libstdc++, which a new namespace shares only if its search finds the host's file
};

// Whether every namespace uses the host's copy, if it has one.
constexpr bool is_always_shared(SystemRole role) { return role != SystemRole::none && role != SystemRole::cxx_runtime; }

// How a library was found.
enum class SearchRule : uint8_t { path, option, beside, rpath, library_path, runpath, cache, default_folder };

struct SystemProfile {
  struct Library {
    uint8_t length;   // of `soname`
    char soname[23];  // one that ends in '-' is a prefix
    SystemRole role;
  };

  SystemRole role_of(std::string_view soname) const;

  std::string_view name;
  std::span<const Library> libraries;
  // Sonames.
  std::string_view libc;
  std::string_view libm;
  std::string_view unwinder;
  std::string_view zlib;

  std::span<const SearchRule> search_order;
  std::string_view cache_path;       // of the index from names to paths that SearchRule::cache reads
  std::string_view default_folders;  // as a run path lists them
  std::string_view lib_prefix;       // $LIB is this, then the architecture's multiarch name
  std::string_view hwcaps_folder;    // in each searched folder: the parent of those for CPU levels
};

// With Debian's multiarch folders, and the lib64 of other distributions.
extern const SystemProfile glibc_profile;

}  // namespace dlgraft::platform
