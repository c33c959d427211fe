// What the commands that only read a library have in common.
#pragma once

#include "cli/json.h"
#include "cli/options.h"
#include "inspect/graph.h"

namespace dlgraft::cli {

// LIB, as a path or a name to seek.
Parameter library_operand(Occurs occurs);

// With the zlib that the command is linked to.
std::shared_ptr<link::Files> open_files();

// From the options for reading, and --allow.
Result<inspect::GraphOptions> graph_options(const Arguments& arguments);

// The fields `path`, `format` and `architecture`.
void describe_file(JsonWriter& json, const inspect::Module& module);

}  // namespace dlgraft::cli
