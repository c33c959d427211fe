// Symbol versions: those that an image defines, and those that it needs from others.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace dlgraft::elf {

struct Version {
  std::string_view name = {};  // empty where an index stands for no version
  std::string_view file = {};  // the dependency that is to define it; empty for the image's own
  bool is_weak = false;        // the load goes on without it
  bool is_exact = false;       // a definition that has no version will not do
};

// Indexed as the symbol version table does. `definitions` and `needs` run from DT_VERDEF and DT_VERNEED to the end of
// their segments.
Result<std::vector<Version>> parse_versions(Bytes definitions, Bytes needs, Bytes strings);

}  // namespace dlgraft::elf
