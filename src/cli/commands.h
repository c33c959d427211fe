// The commands. Each is described, and carried out, in the file of its name.
#pragma once

#include "cli/command.h"

namespace dlgraft::cli {

Command load_command();
Command call_command();
Command run_command();
Command deps_command();
Command symbols_command();
Command check_command();
Command explain_command();
Command bundle_command();
Command bench_command();
Command prepare_command();
Command cache_command();

// In the order of the help.
inline std::vector<Command> all_commands() {
  return {
      load_command(),    call_command(),   run_command(),   deps_command(),    symbols_command(), check_command(),
      explain_command(), bundle_command(), bench_command(), prepare_command(), cache_command(),
  };
}

}  // namespace dlgraft::cli
