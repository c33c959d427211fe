#pragma once

#include "base/result.h"

namespace dlgraft::cli {

// Lists a folder of prepared images. Gives the count of those that cannot be used.
Result<size_t> print_cache(const std::string& folder, bool as_json, bool verifies);

}  // namespace dlgraft::cli
