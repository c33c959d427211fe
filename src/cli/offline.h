// What the commands that only read a library have in common.
#pragma once

#include "cli/command.h"
#include "cli/json.h"
#include "inspect/graph.h"

namespace dlgraft::cli {

// LIB, as a path or a name to seek.
Parameter library_operand();
Parameter sysroot_option();
Parameter host_option();

// With the zlib that the command is linked to.
std::shared_ptr<link::Files> open_files();

// From --search, --sysroot, --host and --allow, as far as the command has them.
Result<inspect::GraphOptions> graph_options(const Arguments& arguments);

// The fields `path`, `format` and `architecture`.
void describe_file(JsonWriter& json, const inspect::Module& module);

}  // namespace dlgraft::cli
