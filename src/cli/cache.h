#pragma once

#include "base/result.h"

namespace dlgraft::cli {

// Lists a folder of prepared images, at the end of a job that wrote there. `failure` is for the JSON report.
Result<void> print_cache(const std::string& folder, bool as_json, const std::optional<Error>& failure);

}  // namespace dlgraft::cli
