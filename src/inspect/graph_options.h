// What a report is told of the host, the system and the search, and the file that a library's name then leads to.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>
#include "link/search.h"

namespace dlgraft::inspect {

struct GraphOptions {
  std::vector<std::string> search_folders = {};
  std::optional<std::string> sysroot = {};  // with no slash at its end
  std::string host = {};                    // a program; if empty, the host has only libc
  // Globs for the host's symbols that may be imported. With no list, all may.
  std::optional<std::vector<std::string>> allow_list = {};
  std::vector<std::string> provided_libraries = {};
  std::vector<std::string> needed_libraries = {};  // by the library, if it is an object file or a static archive
  std::vector<std::string> global_libraries = {};  // loaded and promoted first
  bool has_new_namespace = false;
  bool keeps_debug_info = false;  // in the image that is linked from those, with a full symbol table
  bool bridges = false;
  bool takes_cpu_variants = true;  // the builds in glibc-hwcaps that this machine's CPU can run
  std::shared_ptr<link::Files> files = std::make_shared<link::Files>();
  // Where the library's lowest page goes. The other modules follow it.
  std::optional<Address> base = {};
  // Null leaves it to the host, or else the sysroot, or else the library. A graph's own options have the result.
  const platform::SystemProfile* system = &platform::native_profile();
};

inline constexpr Address default_base(0x7f0000000000);

// The search that a load for `architecture` would make under these options.
link::SearchSettings settings_for(const arch::Architecture& architecture, const GraphOptions& options);

// For a report, which runs nothing, a name is first taken as a file in the current folder.
Result<link::Found> open_library(const std::string& name, const GraphOptions& options);

}  // namespace dlgraft::inspect
