// The rows that --symbol, --type, --section and --provider leave.
#pragma once

#include "cli/command.h"
#include "inspect/explain/explanation.h"

namespace dlgraft::cli {

namespace explain = inspect::explain;

bool has_filters(const Arguments& arguments);
// A row must pass each kind of filter, and one pattern of that kind is enough.
std::vector<const explain::Row*> select_rows(const explain::Explanation& explanation, const Arguments& arguments);

// Chosen rows of an object file or an archive, with the slots and stubs that they use, and the rows that fill those.
struct LinkSelection {
  std::vector<const explain::Row*> own_rows;
  std::vector<const explain::Stub*> stubs;
  std::vector<const explain::GotSlot*> slots;
  std::vector<const explain::Row*> load_rows;
};
LinkSelection select_link(const explain::Explanation& explanation, std::span<const explain::Row* const> rows);

}  // namespace dlgraft::cli
