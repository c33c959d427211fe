// What the ELF and the PE halves of explain() share.
#pragma once

#include <map>

#include "inspect/explain/explanation.h"
#include "inspect/graph.h"

namespace dlgraft::inspect::explain {

// Fills an explanation's list of libraries, and knows each one's place in it.
class LibraryList {
 public:
  LibraryList(const Graph& graph, std::vector<Library>& libraries);

  Index index_of(const Module& module);
  Index index_of(const Need& need);
  Index index_of_dlgraft() { return without_file("dlgraft", "the loader itself", false); }

 private:
  Index without_file(std::string_view name, std::string note, bool is_missing);

  std::vector<Library>& libraries_;
  bool has_host_;
  std::map<const Module*, Index> modules_;
  std::map<std::string, Index> others_;
};

// ELF: where the root's symbols are sought. A program is its own host, and so comes first.
link::ObjectList lookup_scope(const Graph& graph);

// The pages that a module takes up, and where the first of them goes.
Range extent_of(const Module& module);
Address base_of(const Module& module);

// Says where a foreign libc came from, and why rows are unresolved.
void add_notes(const Graph& graph, Explanation& explanation);

Result<void> explain_elf(const Graph& graph, LibraryList& libraries, Explanation& explanation);
// After explain_elf(), and with its labels in order.
Result<void> explain_objects(const Graph& graph, Explanation& explanation);
Result<void> explain_dll(const Graph& graph, LibraryList& libraries, Explanation& explanation);

}  // namespace dlgraft::inspect::explain
