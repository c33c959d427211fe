// How a kind of system names and finds its libraries. It is a value, and every profile is in every build, so that a
// report can judge a library for another system than the one that it runs on.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace dlgraft::elf {
class Image;
}

namespace dlgraft::platform {

// The libraries of which a process can have only one copy.
enum class SystemRole : uint8_t {
  none,
  core,          // libc and the system loader: always the host's
  merged,        // libpthread and its like, which are empty shells around libc, or other names for it
  companion,     // libm and the other parts of the C library, which work only with the libc that they came with
  unwinder,      // libgcc_s, where the C library unwinds through it
  own_unwinder,  // libgcc_s elsewhere: the host's if it has one, and otherwise a library as any other
  cxx_runtime,   // libstdc++, which a new namespace shares only if its search finds the host's file
};

// Whether it comes only from the system, and serves every namespace.
constexpr bool is_always_shared(SystemRole role) { return role != SystemRole::none && role <= SystemRole::unwinder; }
constexpr bool is_c_library(SystemRole role) { return role != SystemRole::none && role <= SystemRole::companion; }
constexpr bool is_unwinder(SystemRole role) { return role == SystemRole::unwinder || role == SystemRole::own_unwinder; }
// Whether every namespace uses the host's copy, if it has one.
constexpr bool is_taken_from_host(SystemRole role) { return is_always_shared(role) || is_unwinder(role); }

// How a library was found.
enum class SearchRule : uint8_t { path, option, beside, rpath, library_path, runpath, cache, default_folder };

struct SystemProfile {
  struct Library {
    uint8_t length;   // of `soname`
    char soname[23];  // one that ends in '-' or '.' is a prefix
    SystemRole role;
  };

  SystemRole role_of(std::string_view soname) const;
  // Whether one file is the whole C library and the system loader.
  bool is_one_file() const { return !libc_path_prefix.empty(); }
  bool has_hwcaps() const { return !hwcaps_folder.empty(); }
  // The soname of the module that a dependency's name leads to.
  std::string_view canonical_name(std::string_view name) const {
    return is_one_file() && role_of(name) == SystemRole::merged ? libc : name;
  }
  // The name under which libc serves an import that it has dropped, such as "stat" for "stat64". Empty for any other.
  std::string_view successor_of(std::string_view symbol) const;

  std::string_view name;
  std::span<const Library> libraries;
  // Sonames.
  std::string_view libc;
  std::string_view libm;
  std::string_view libresolv = {};
  std::string_view unwinder;  // empty if the C library uses none
  std::string_view zlib;
  std::string_view libffi = "libffi.so.8";
  std::string_view loader_prefix;  // of the file name of a program's interpreter
  // Where the system loader is libc: its path is this, the CPU's name, and ".so.1".
  std::string_view libc_path_prefix = {};
  std::string_view large_file_functions = {};  // between spaces: those whose twin with "64" is the same function
  // Whether a module that the system loader opens after the start can have initial-exec TLS.
  bool has_spare_tls = true;
  // Whether a library for another system goes through the bridge without the option.
  bool bridges_unasked = false;

  std::span<const SearchRule> search_order;
  std::string_view cache_path = {};  // of the index from names to paths that SearchRule::cache reads
  // A file that lists the default folders, if it exists: its path is this, the CPU's name, and ".path".
  std::string_view folder_list_prefix = {};
  std::string_view default_folders;  // as a run path lists them
  std::string_view separators;       // of the folders in a run path
  std::string_view library_path_separators;
  std::string_view lib_prefix = {};     // $LIB is this, then the architecture's multiarch name
  std::string_view hwcaps_folder = {};  // in each searched folder: the parent of those for CPU levels
  // Whether DT_RUNPATH is inherited as DT_RPATH is, DF_1_NODEFLIB has no effect, and a run path with another token than
  // $ORIGIN counts for nothing.
  bool has_plain_run_paths = false;
};

// With Debian's multiarch folders, and the lib64 of other distributions.
extern const SystemProfile glibc_profile;
extern const SystemProfile musl_profile;
inline constexpr const SystemProfile* all_profiles[] = {&glibc_profile, &musl_profile};

// Of a system loader's absolute path, all but the last two parts. Empty for any other path.
std::string_view prefix_of_loader(std::string_view path);

// The system whose libc or loader has that file name. Null if that tells nothing.
const SystemProfile* system_named_by(std::string_view soname);
// The system that an image was built for, or is a part of. Null if it uses no C library that is known here.
const SystemProfile* system_of(const elf::Image& image);
// Whether it is the whole C library of a system that has it in one file, which may have no soname.
bool is_whole_libc(const elf::Image& image);

}  // namespace dlgraft::platform
