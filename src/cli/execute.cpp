#include "cli/execute.h"

#include <new>

#include "cli/json.h"
#include "cli/output.h"

namespace dlgraft::cli {
namespace {

Result<int> carry_out(FunctionRef<Result<int>()> job) try { return job(); } catch (const std::bad_alloc&) {
  return Error{DLGRAFT_ERROR_OUT_OF_MEMORY, "out of memory"};
}

}  // namespace

int report_failure(const Error& error, std::string_view help_line) {
  if (error.code != DLGRAFT_ERROR_INVALID_ARGUMENT) {
    print_error(error.message);
    return exit_failure;
  }
  print_error(concat(error.message, "\nTry `", help_line, " --help`."));
  return exit_usage;
}

int execute(const Command& command, const Arguments& arguments, FunctionRef<Result<int>()> job) {
  const Result<int> status = carry_out(job);
  if (status) return *status;
  // A command that runs a program leaves standard output to it.
  const bool owes_report = arguments.has("--json") && !command.options_end_at_first_operand;
  if (owes_report && status.error().code != DLGRAFT_ERROR_INVALID_ARGUMENT) print_failed_report(status.error());
  return report_failure(status.error(), concat("dlgraft ", command.name));
}

std::vector<std::string> hosted_words(const Command& command, const Arguments& arguments) {
  std::vector<std::string> words;
  for (const Parameter& parameter : command.parameters) {
    for (const std::string& value : arguments.values(parameter.name))
      words.insert(words.end(), {std::string(parameter.name), value});
  }
  return words;
}

int execute_hosted(const Command& command, const std::vector<std::string>& words) {
  Arguments arguments;
  for (size_t index = 0; index + 1 < words.size(); index += 2) arguments.add(words[index], words[index + 1]);
  const int status = execute(command, arguments, [&] { return command.run(arguments); });
  flush_output();
  return status;
}

}  // namespace dlgraft::cli
