#include "inspect/bundle_contents.h"

#include <set>

#include "pe/names.h"

namespace dlgraft::inspect {
namespace {

bool is_c_runtime(const Module& library) { return library.object && is_always_shared(library.object->role); }

bool has_same_bytes(const Module& one, const Module& other) {
  return one.file_key == other.file_key || one.file_bytes().as_text() == other.file_bytes().as_text();
}

}  // namespace

Result<BundleContents> BundleContents::gather(std::span<const std::string> libraries, GraphOptions options) {
  options.takes_cpu_variants = false;
  BundleContents contents;
  for (const std::string& library : libraries) {
    DLGRAFT_TRY_ASSIGN(auto graph, Graph::read(library, options));
    const Module& root = contents.graphs_.emplace_back(std::move(graph))->root();
    DLGRAFT_TRY(about(root.path(), contents.add_operand(root)));
  }
  for (const auto& graph : contents.graphs_) DLGRAFT_TRY(contents.add_needs_of(graph->root()));
  DLGRAFT_TRY(contents.judge_unfound());
  contents.link_further_names();
  return contents;
}

// Code may open it by its soname as well as by the name that was given.
Result<void> BundleContents::add_operand(const Module& library) {
  if (library.is_program()) return bad_image("it is an executable program, not a library");
  if (is_c_runtime(library)) {
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it is a part of the C runtime, of which a process can have only its own");
  }
  if (const Module& first = graphs_.front()->root(); library.architecture != first.architecture) {
    return fail(DLGRAFT_ERROR_WRONG_ARCHITECTURE, "it is built for ", library.architecture->name, ", and ",
                Untrusted{first.path()}, " for ", first.architecture->name);
  }
  DLGRAFT_TRY(add(file_name_of(library.path()), library));
  return add(file_name_of(library.name()), library);
}

Result<void> BundleContents::add_needs_of(const Module& root) {
  const auto is_operand = [&](const Entry* entry) {
    return entry != nullptr &&
           std::ranges::any_of(graphs_, [&](auto& graph) { return &graph->root() == entry->library; });
  };
  std::vector<const Module*> waiting{&root};
  std::set<const Module*> seen{&root};
  for (size_t index = 0; index < waiting.size(); ++index) {
    const Module& importer = *waiting[index];
    for (const Need& need : importer.needs) {
      if (need.failure) unfound_.emplace_back(&importer, &need);
      if (need.module == nullptr || need.module->is_host() || is_c_runtime(*need.module)) continue;
      // A library that was given stands for its names, whatever a search would find.
      const std::string_view name = file_name_of(need.name);
      const Entry* const taken = find(name);
      if (is_operand(taken) && !has_same_bytes(*taken->library, *need.module)) continue;
      DLGRAFT_TRY(about(need.module->path(), add(name, *need.module)));
      if (seen.insert(need.module).second) waiting.push_back(need.module);
    }
  }
  return {};
}

// One library may have brought along what another needs, and cannot find by itself.
Result<void> BundleContents::judge_unfound() {
  for (const auto& [importer, need] : unfound_) {
    if (find(file_name_of(need->name)) != nullptr) continue;
    if (need->stops_load) return error_for(*importer, *need);
    warnings_.push_back(concat(Untrusted{need->name}, " is left out, which ", Untrusted{importer->path()},
                               " can be loaded without\n  ", need->failure->message));
  }
  return {};
}

// Of one file's names, the last in order has the bytes: libz.so.1.2.13, and not libz.so.1.
void BundleContents::link_further_names() {
  for (auto& [name, entry] : entries_) {
    const auto holder = std::find_if(entries_.rbegin(), entries_.rend(), [&, &own = entry](const auto& named) {
      return named.second.library->file_key == own.library->file_key;
    });
    if (holder->first != name) entry.link_target = holder->first;
  }
}

Result<void> BundleContents::add(std::string_view name, const Module& library) {
  constexpr size_t longest_file_name = 255;
  if (name.empty() || name == "." || name == ".." || name.size() > longest_file_name) {
    return bad_image("\"", Untrusted{name}, "\" cannot be the name of a file");
  }
  if (const Entry* const taken = find(name)) {
    if (has_same_bytes(*taken->library, library)) return {};
    return fail(DLGRAFT_ERROR_UNSUPPORTED, "it and ", Untrusted{taken->library->path()}, " differ, and both would be ",
                Untrusted{name}, " in the bundle");
  }
  entries_.emplace(name, Entry{&library, {}});
  return {};
}

const BundleContents::Entry* BundleContents::find(std::string_view name) const {
  const auto found = std::ranges::find_if(entries_, [&](const auto& named) {
    return named.second.library->dll ? pe::same_name(named.first, name) : named.first == name;
  });
  return found != entries_.end() ? &found->second : nullptr;
}

}  // namespace dlgraft::inspect
