// What a host decides about a load. A library keeps the policy it was loaded with, for the loads that it makes itself.
#pragma once

#include <memory>

#include "link/files.h"
#include "link/import_policy.h"

namespace dlgraft::loader {

struct Policy {
  link::ImportPolicy imports;

  std::vector<std::string> search_paths;
  std::vector<std::string> needed_libraries;  // by object files, which name none themselves
  std::vector<link::OfferedArchive> archives;
  link::Callback<dlgraft_provider> provider;
  std::string cache_dir;
  uint64_t cache_limit = uint64_t{1} << 30;
  bool run_code = true;
  bool opens_files = true;
  bool debuggable = false;
  bool uses_memfd = false;
  bool bridges = false;
  bool timing = false;

  // How many different files in a row were too small to gain from cache_dir. The loader's lock guards it.
  struct SmallLoads {
    uint64_t in_a_row = 0;
    os::FileId last_file = {};
  };
  mutable SmallLoads small_loads;
};

using SharedPolicy = std::shared_ptr<const Policy>;

// No restrictions, and nothing supplied.
SharedPolicy plain_policy(bool run_code = true);

}  // namespace dlgraft::loader
