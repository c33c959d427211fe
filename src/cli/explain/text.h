// `dlgraft explain` on a terminal.
#pragma once

#include <span>

#include "inspect/explain/explanation.h"
#include "inspect/explain/follow.h"

namespace dlgraft::cli {

namespace explain = inspect::explain;

// The file, its kind, and where it is taken to be loaded; then the notes.
void print_heading(const explain::Explanation& explanation);
void print_summary(const explain::Explanation& explanation);
void print_rows(const explain::Explanation& explanation, std::span<const explain::Row* const> rows, bool demangles);
void print_trail(const explain::Explanation& explanation, const explain::Trail& trail, bool demangles);

}  // namespace dlgraft::cli
