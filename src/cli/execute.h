// Carrying out a command whose arguments have been parsed, here or inside a host. Each gives the exit status.
#pragma once

#include "base/function_ref.h"
#include "cli/command.h"

namespace dlgraft::cli {

// `help_line` is the command whose --help would explain bad usage.
int report_failure(const Error& error, std::string_view help_line);
// `job` is command.run, or what stands in for it.
int execute(const Command& command, const Arguments& arguments, FunctionRef<Result<int>()> job);

// Arguments as they travel to a host: a name, then a value.
std::vector<std::string> hosted_words(const Command& command, const Arguments& arguments);
int execute_hosted(const Command& command, const std::vector<std::string>& words);

}  // namespace dlgraft::cli
