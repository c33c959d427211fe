// The rows that --symbol, --type, --section and --provider leave.
#pragma once

#include "cli/command.h"
#include "inspect/explain/explanation.h"

namespace dlgraft::cli {

namespace explain = inspect::explain;

bool has_filters(const Arguments& arguments);
// A row must pass each kind of filter, and one pattern of that kind is enough.
std::vector<const explain::Row*> select_rows(const explain::Explanation& explanation, const Arguments& arguments);

}  // namespace dlgraft::cli
