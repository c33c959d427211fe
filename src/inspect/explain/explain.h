// Relocates a graph's library in its buffer, with the loader's own engine, and keeps every step.
#pragma once

#include "inspect/explain/explanation.h"
#include "inspect/graph.h"

namespace dlgraft::inspect::explain {

// Once for each graph. A missing dependency is no failure: its rows are unresolved.
Result<Explanation> explain(const Graph& graph);

// Whether the graph's library is for the CPU that this program runs on.
bool is_native(const Graph& graph);

}  // namespace dlgraft::inspect::explain
