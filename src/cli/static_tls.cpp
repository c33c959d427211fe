#include "cli/static_tls.h"

#include "cli/installed.h"
#include "cli/os/programs.h"
#include "os/process.h"
#include "platform/spare_tls.h"

namespace dlgraft::cli {

Result<uint64_t> static_tls_of(const Arguments& arguments) {
  DLGRAFT_TRY_ASSIGN(const uint64_t bytes, arguments.number("--static-tls", 0));
  if (bytes > platform::most_spare_tls) return bad_usage("--static-tls takes ", platform::most_spare_tls, " at most");
  return bytes;
}

Result<std::vector<std::string>> ask_for_static_tls(const Arguments& arguments) {
  if (!arguments.has("--static-tls")) return std::vector<std::string>();
  DLGRAFT_TRY_ASSIGN(const uint64_t bytes, static_tls_of(arguments));
  DLGRAFT_TRY(add_preload(tls_alignment_library));
  return std::vector{platform::spare_tls_setting(bytes)};
}

Result<int> restart_with_static_tls(const Command& command, const Arguments& arguments) {
  DLGRAFT_TRY_ASSIGN(const std::vector<std::string> environment, ask_for_static_tls(arguments));
  std::vector<std::string> words{std::string(os::executable_path().value_or("dlgraft")), std::string(command.name)};
  std::vector<std::string> operands{"--"};
  for (const Parameter& parameter : command.parameters) {
    if (parameter.name == "--static-tls") continue;
    for (const std::string& value : arguments.values(parameter.name)) {
      if (parameter.is_option()) words.emplace_back(parameter.name);
      if (!parameter.value.empty()) words.push_back(value);
      if (!parameter.is_option()) operands.push_back(value);
    }
  }
  words.insert(words.end(), operands.begin(), operands.end());
  return os::replace_process(words, environment);
}

}  // namespace dlgraft::cli
