// The commands. Each is described, and carried out, in the file of its name.
#pragma once

#include "cli/command.h"

namespace dlgraft::cli {

Command deps_command();

// In the order of the help.
inline std::vector<Command> all_commands() {
  return {
      deps_command(),
  };
}

}  // namespace dlgraft::cli
