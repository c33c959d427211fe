// `dlgraft explain --html`: the files of page/, with the data of one or two builds.
#pragma once

#include <span>

#include "base/result.h"
#include "inspect/explain/explanation.h"

namespace dlgraft::cli {

Result<void> write_page(const std::string& path, std::span<const inspect::explain::Explanation> builds);

}  // namespace dlgraft::cli
