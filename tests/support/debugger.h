#pragma once

#include "support/process.h"

namespace dlgraft::test {

// What gdb prints as it takes these steps with `program`.
inline std::string run_gdb(const char* gdb, const std::vector<std::string>& steps,
                           const std::vector<std::string>& program) {
  std::vector<std::string> command{gdb, "-nx", "-batch", "-iex", "set debuginfod enabled off"};
  for (const std::string& step : steps) command.insert(command.end(), {"-ex", step});
  command.emplace_back("--args");
  command.insert(command.end(), program.begin(), program.end());
  // LeakSanitizer cannot work under a debugger.
  const Finished finished = run(command, {.environment = {"ASAN_OPTIONS=detect_leaks=0"}});
  return finished.out + finished.err;
}

// It runs `program` up to `function`, shows the backtrace there, and lets it go on.
inline std::string debug_at(const std::string& function, const std::vector<std::string>& program) {
  return run_gdb("gdb", {"set breakpoint pending on", "break " + function, "run", "backtrace", "continue"}, program);
}

}  // namespace dlgraft::test
