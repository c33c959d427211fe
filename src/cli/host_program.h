// The program of --host, for the commands that start it and load inside it.
#pragma once

#include "cli/command.h"
#include "os/file.h"

namespace dlgraft::cli {

// A script's first line, from its #! on. Nothing for any other file.
std::optional<std::string> interpreter_line(const os::File& file);
// A name with no slash is sought on PATH. It refuses a program that would ignore a preloaded library, and so run.
Result<std::string> find_host_program(const std::string& name);
// The host takes this process's place, and carries out the command. It returns only if that fails.
Result<int> run_in_host(const Command& command, const Arguments& arguments);

}  // namespace dlgraft::cli
