#pragma once

#include "os/file.h"

namespace dlgraft::cli {

// Each makes or replaces the file, unless it is a library: that would be a slip of the command line.
Result<os::File> create_report_file(const std::string& path);
Result<void> write_report_file(const std::string& path, std::string_view text);

}  // namespace dlgraft::cli
