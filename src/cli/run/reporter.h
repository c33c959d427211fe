// The process that ends the report of `dlgraft run` with its total. It runs beside the program, and is neither its
// parent nor its child. So the program keeps the command's process id, signals and exit status, and may end in any way.
#pragma once

#include "cli/os/detached.h"

namespace dlgraft::cli {

enum class ReportStyle : bool { text, json };

// For the program that is about to take this process's place, and to which it passes its address in the environment.
// `file` takes the whole report; without one it goes to standard error.
Result<os::DetachedProcess> start_reporter(ReportStyle style, const std::optional<os::File>& file);

}  // namespace dlgraft::cli
