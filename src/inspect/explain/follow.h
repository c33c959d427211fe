// The way of one import: from the code that uses it, through its slot, to the definition that won.
#pragma once

#include "inspect/explain/disassembly.h"
#include "inspect/explain/explanation.h"
#include "inspect/graph.h"

namespace dlgraft::inspect::explain {

struct Slot {
  Index row = 0;
  Listing use = {};   // the first code that calls the stub, or reads the slot itself
  Listing stub = {};  // empty if there is none
};

enum class Verdict : uint8_t { lacks, wins, hidden, forwards, missing };
std::string_view name_of(Verdict verdict);

// One library that the search asked.
struct Probe {
  std::string_view scope;
  std::string library;
  Verdict verdict = Verdict::lacks;
  std::optional<Address> address = std::nullopt;  // of the definition
  std::string detail = {};                        // not yet printable
};

struct Trail {
  Index reference = 0;
  std::vector<Slot> slots = {};
  std::vector<Probe> probes = {};  // in the order of the search
};

// `symbol` is a name, mangled or not, with or without @VERSION. There is a trail for each definition that it binds to.
Result<std::vector<Trail>> follow(const Graph& graph, const Explanation& explanation, std::string_view symbol);

}  // namespace dlgraft::inspect::explain
