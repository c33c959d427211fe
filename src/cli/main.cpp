#include <new>

#include "cli/commands.h"
#include "cli/execute.h"
#include "cli/help.h"
#include "cli/host_program.h"
#include "cli/output.h"
#include "cli/parse.h"
#include "cli/static_tls.h"

namespace dlgraft::cli {
namespace {

Result<int> start(const Command& command, const Arguments& arguments) {
  if (command.restarts_for_static_tls && arguments.has("--static-tls"))
    return restart_with_static_tls(command, arguments);
  const bool is_for_host = !command.hosted_library.empty() && arguments.has("--host");
  return is_for_host ? run_in_host(command, arguments) : command.run(arguments);
}

int run(const Command& command, std::span<const Command> commands, std::vector<std::string> words) {
  const Result<std::optional<Arguments>> parsed = parse(command, commands, std::move(words));
  if (!parsed) return report_failure(parsed.error(), concat("dlgraft ", command.name));
  const std::optional<Arguments>& arguments = *parsed;
  if (!arguments) {
    print(help_for(command));
    return exit_success;
  }
  return execute(command, *arguments, [&] { return start(command, *arguments); });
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
    return run(command, commands, {words.begin() + 1, words.end()});
  }
  if (const auto answer = words.empty() ? std::nullopt : answer_to(words[0], commands)) {
    print(*answer);
    return exit_success;
  }
  if (words.size() > 1 && words[0].starts_with('-'))
    return report_failure(bad_usage("the command comes first, and ", Untrusted{words[0]}, " after it"), "dlgraft");
  const std::string fault = words.empty() ? "a command is required" : concat(Untrusted{words[0]}, " is no command");
  return report_failure(bad_usage(fault, "; there are ", joined(names, ", ")), "dlgraft");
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
