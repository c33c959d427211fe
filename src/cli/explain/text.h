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
// For an object file or an archive: its own rows, and then the stubs, the GOT slots and the loader's rows.
void print_link(const explain::Explanation& explanation, std::span<const explain::Row* const> rows, bool demangles);
void print_trail(const explain::Explanation& explanation, const explain::Trail& trail, bool demangles);

// The parts of a row, ready to print.
std::string symbol_text(const explain::Reference& symbol, bool demangles);
// "B + A = 0x7f0000000000 + 0x1630 = 0x7f0000001630 (half)"
std::string sum_text(const explain::Explanation& explanation, const explain::Row& row, bool demangles);
// "S: the symbol's value. A: the addend. "
std::string legend_for(const explain::Explanation& explanation, std::span<const explain::Row* const> rows);
// With a gap behind it.
std::string padded(std::string text, size_t width);

}  // namespace dlgraft::cli
