// What a search for libraries depends on: the system, the CPU, the environment and the caller's options.
#pragma once

#include "arch/architecture.h"
#include "link/files.h"
#include "platform/platform.h"

namespace dlgraft::link {

struct SearchSettings {
  Files* files = nullptr;
  const arch::Architecture* architecture = nullptr;
  const platform::SystemProfile* system = &platform::native_profile();
  std::span<const std::string> option_folders = {};
  std::string_view library_path = {};           // LD_LIBRARY_PATH
  std::string_view starting_library_path = {};  // searched next: its value when the process started
  std::string_view sysroot = {};                // goes before the absolute paths that images and the system name
  std::span<const std::string_view> hwcaps = {};
  std::string_view platform = {};
  std::string_view loader_prefix = {};  // goes before the profile's list of folders
  bool asks_system = false;             // ask the system loader for that prefix, and for $LIB
  bool bridges = false;                 // also search by the other C library's rules
  bool is_for_this_cpu = false;         // the other C library's search may use this CPU's hwcaps
  bool is_privileged = false;           // then $ORIGIN and relative folders are not followed

  // For loads into this process.
  static SearchSettings of_process(Files& files, std::span<const std::string> option_folders);
};

arena::String below_sysroot(const SearchSettings& settings, std::string_view path);
// sysroot + prefix + the CPU's name + suffix, as in /etc/ld-musl-x86_64.path.
arena::String path_for_cpu(const SearchSettings& settings, std::string_view prefix, std::string_view suffix);

}  // namespace dlgraft::link
