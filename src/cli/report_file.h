#pragma once

#include "base/result.h"

namespace dlgraft::cli {

// Makes or replaces the file, unless it is a library: that would be a slip of the command line.
Result<void> write_report_file(const std::string& path, std::string_view text);

}  // namespace dlgraft::cli
