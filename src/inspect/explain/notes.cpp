// What stands between a library and its dependencies, and what explain does about it.
#include "inspect/explain/explain.h"
#include "inspect/explain/formats.h"

namespace dlgraft::inspect::explain {
namespace {

constexpr size_t most_named_libraries = 4;

bool lacks_sysroot(const Graph& graph) { return graph.root().object && !is_native(graph) && !graph.options().sysroot; }

const Module* libc_of(const Graph& graph) {
  const auto libc = std::ranges::find(graph.scope(), link::SystemRole::core, &link::Object::role);
  return libc != graph.scope().end() ? &Module::of(**libc) : nullptr;
}

std::string folder_of(const Module& module) { return std::string(directory_of(os::absolute_path(module.path()))); }

bool has_libc_beside(const Graph& graph) {
  const Module* libc = libc_of(graph);
  return libc != nullptr && folder_of(*libc) == folder_of(graph.root());
}

// "libc.so.6 and libm.so.6 are missing". Empty if none is.
std::string missing_libraries(const Explanation& explanation) {
  std::vector<std::string> names;
  for (const Library& library : explanation.libraries) {
    if (library.is_missing) names.push_back(library.name);
  }
  if (names.size() > most_named_libraries) {
    names[most_named_libraries - 1] = concat(names.size() - most_named_libraries + 1, " more");
    names.resize(most_named_libraries);
  }
  std::string text;
  for (const std::string& name : names) append(text, text.empty() ? "" : &name == &names.back() ? " and " : ", ", name);
  return names.empty() ? text : concat(text, names.size() == 1 ? " is" : " are", " missing");
}

std::string note_on_unresolved(const Graph& graph, const Explanation& explanation, ptrdiff_t count) {
  // An object's relocations are counted apart from those that the link makes, so no one number would be right.
  const std::string lead = explanation.link
                               ? "Some imports are unresolved"
                               : concat(count, count == 1 ? " relocation is" : " relocations are", " unresolved");
  const std::string missing = missing_libraries(explanation);
  if (lacks_sysroot(graph) && libc_of(graph) == nullptr) {
    return concat(lead, ", as no libc for ", explanation.architecture,
                  " was found. Name that system's root folder with --sysroot.");
  }
  if (!missing.empty()) return concat(lead, ", as ", missing, ". Name a folder to look in with --search.");
  if (explanation.link) return concat(lead, ", as no library defines them. Name one that does with --need.");
  const bool may_be_hosts = graph.root().object && !graph.root().is_program() && graph.host() == nullptr;
  return concat(lead, ", as no library defines the symbol.",
                may_be_hosts ? " If a program does, name it with --host." : "");
}

}  // namespace

std::unique_ptr<Graph> with_libc_beside(std::unique_ptr<Graph> graph) {
  if (!lacks_sysroot(*graph) || libc_of(*graph) != nullptr) return graph;
  GraphOptions options = graph->options();
  options.search_folders.push_back(folder_of(graph->root()));
  auto other = Graph::read(std::string(graph->root().path()), std::move(options));
  return other && has_libc_beside(**other) ? std::move(*other) : std::move(graph);
}

void add_notes(const Graph& graph, Explanation& explanation) {
  if (lacks_sysroot(graph) && has_libc_beside(graph)) {
    explanation.notes.push_back(
        concat("With no --sysroot, it is bound to the libc that lies beside it, ", libc_of(graph)->path(), "."));
  }
  const auto unresolved = std::ranges::count(explanation.rows, Status::unresolved,
                                             [&](const Row& row) { return explanation.rule_of(row).status; });
  if (unresolved != 0) explanation.notes.push_back(note_on_unresolved(graph, explanation, unresolved));
}

}  // namespace dlgraft::inspect::explain
