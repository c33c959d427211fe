#include <new>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/parse.h"

namespace dlgraft::cli {
namespace {

int report(const Error& error, std::string_view help_line) {
  if (error.code != DLGRAFT_ERROR_INVALID_ARGUMENT) {
    print_error(error.message);
    return exit_failure;
  }
  print_error(concat(error.message, "\nTry `", help_line, " --help`."));
  return exit_usage;
}

Result<int> carry_out(const Command& command, const Arguments& arguments) try {
  return command.run(arguments);
} catch (const std::bad_alloc&) {
  return Error{DLGRAFT_ERROR_OUT_OF_MEMORY, "out of memory"};
}

Result<int> run(const Command& command, std::vector<std::string> words) {
  DLGRAFT_TRY_ASSIGN(const std::optional<Arguments> arguments, parse(command, std::move(words)));
  if (!arguments) {
    print(help_for(command));
    return exit_success;
  }
  Result<int> status = carry_out(command, *arguments);
  // A command that runs a program leaves standard output to it.
  const bool owes_report = arguments->has("--json") && !command.options_end_at_first_operand;
  if (!status && owes_report && status.error().code != DLGRAFT_ERROR_INVALID_ARGUMENT)
    print_failed_report(status.error());
  return status;
}

std::optional<std::string> answer_to(std::string_view option, std::span<const Command> commands) {
  if (option == "--help" || option == "-h" || option == "help") return overview(commands);
  if (option == "--version") return "dlgraft " DLGRAFT_VERSION_STRING "\n";
  if (option == "--man-page") return manual_page(commands);
  if (option == "--bash-completion") return bash_completion(commands);
  return std::nullopt;
}

int dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  std::vector<std::string_view> names;
  for (const Command& command : commands) {
    names.push_back(command.name);
    if (words.empty() || command.name != words[0]) continue;
    const Result<int> status = run(command, {words.begin() + 1, words.end()});
    return status ? *status : report(status.error(), concat("dlgraft ", command.name));
  }
  if (const auto answer = words.empty() ? std::nullopt : answer_to(words[0], commands)) {
    print(*answer);
    return exit_success;
  }
  const std::string fault = words.empty() ? "a command is required" : concat(Untrusted{words[0]}, " is no command");
  return report(bad_usage(fault, "; there are ", joined(names, ", ")), "dlgraft");
}

}  // namespace
}  // namespace dlgraft::cli

int main(int argc, char** argv) {
  using namespace dlgraft::cli;
  try {
    const int status = dispatch({argv + (argc > 0), argv + argc});
    flush_output();
    return status;
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
    return exit_failure;
  }
}
