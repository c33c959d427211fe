// Relocates a graph's library in its buffer, with the loader's own engine, and keeps every step.
#pragma once

#include "inspect/explain/explanation.h"
#include "inspect/graph.h"

namespace dlgraft::inspect::explain {

// Once for each graph. A missing dependency is no failure: its rows are unresolved.
Result<Explanation> explain(const Graph& graph);

// A library for another CPU finds no libc on this machine, unless a sysroot is named. If one lies beside the library,
// as in a cross toolchain, this gives a graph that has it. Otherwise it gives `graph`.
std::unique_ptr<Graph> with_libc_beside(std::unique_ptr<Graph> graph);

// Whether the graph's library is for the CPU that this program runs on.
bool is_native(const Graph& graph);

}  // namespace dlgraft::inspect::explain
