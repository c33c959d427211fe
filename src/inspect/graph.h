// A library with all that it needs, as a load in a host would find and order them. It may be
// for either architecture, and none of its code runs.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "inspect/graph_options.h"
#include "inspect/host_program.h"
#include "link/binder.h"
#include "link/dependency_walk.h"

namespace dlgraft::inspect {

// What a load would say of a need of `importer` that has a failure.
Error error_for(const Module& importer, const Need& need);

class Graph final : link::DependencyWalk {
 public:
  // Fails only for the library itself, or the host. A dependency's failure is kept in its Need.
  static Result<std::unique_ptr<Graph>> read(const std::string& library, GraphOptions options);

  const GraphOptions& options() const { return options_; }
  Module& root() { return *root_; }
  const Module& root() const { return *root_; }
  // Null unless one was named.
  const Module* host() const { return host_; }
  // The library, and what it needs directly or not, breadth first. Some may belong to the host.
  std::span<const Module* const> group() const { return group_; }
  // The host's global scope: the program, and what it needs. A new namespace sees only the C runtime of that.
  std::span<const Module* const> host_modules() const { return host_modules_; }
  // ELF: where symbols are sought. The host's modules come first, then the global libraries, then the rest of the
  // group.
  link::Objects scope() const { return scope_.objects(); }
  // Whether it is one of the global libraries, or one that they need.
  bool is_global(const Module& module) const { return std::ranges::count(globals_, &module) != 0; }
  // Whether the host is a static program that offers its own C runtime.
  bool has_export_table() const { return has_export_table_; }
  // A report defines no symbol, so this is only the allow-list and the provided libraries.
  const link::ImportPolicy& import_policy() const { return import_policy_; }
  link::Binder binder_for(const link::Object& importer) const;
  // For each library that the group names, found or not, the need by which a load comes to it first.
  std::unordered_set<const Need*> first_needs() const;
  // What the walk has made of a DLL that `asker` names.
  static Result<link::Module*> found_for(std::string_view name, const link::Module& asker);

  // The files that the search for `module` would have reached next.
  std::vector<std::string> later_copies(const Module& module) const;

 private:
  explicit Graph(GraphOptions options) : options_(std::move(options)) {
    import_policy_.allow_list = options_.allow_list;
    import_policy_.provided_libraries.insert(options_.provided_libraries.begin(), options_.provided_libraries.end());
  }

  Result<void> read_host(const std::string& library);
  void choose_system(const platform::SystemProfile* known, Module& module);
  void enter_new_namespace();
  Result<void> read_globals(const link::SharedRequester& parent);
  Module* module_of_file(const std::optional<link::FileKey>& key) const;
  Result<Module*> read_root(const std::string& library);
  Result<std::unique_ptr<Module>> read_module(const link::Source& source, link::Programs programs) const;
  Result<std::unique_ptr<Module>> read_objects(const link::Source& source) const;
  bool is_static_runtime(std::string_view soname) const;
  bool is_static_runtime(const Module& module) const;
  // For a module that is no part of the host. True if the host's libc is to take its place.
  bool choose_crossing(Module& module, const link::Requester* importer) const;
  Result<Module*> find_stand_in(std::string_view soname) const;
  Result<Module*> adopt(std::unique_ptr<Module> module, link::SharedRequester parent);
  Result<link::Found> find_file(std::string_view name, link::Format format, const link::Requester* requester) const;
  Result<Module*> find_module(std::string_view name, link::Format format, const link::SharedRequester& requester);

  Result<link::Module*> locate(std::string_view name, link::Module& importer) override;
  Result<void> visit(link::Module& module) override;
  Result<void> on_missing(link::Module& importer, std::string_view name, bool is_required, Error cause) override;

  Result<void> follow_dll(Module& importer, Need& need, bool uses_cxx_runtime);

  Result<void> assign_addresses();
  void order_scope();

  GraphOptions options_;
  const arch::Architecture* architecture_ = nullptr;
  mutable std::optional<link::Search> search_;
  std::vector<std::unique_ptr<Module>> modules_;
  std::unordered_map<std::string, Module*> by_name_;
  Module* root_ = nullptr;
  Module* host_ = nullptr;
  bool is_host_read_ = false;
  bool is_host_static_ = false;
  bool has_export_table_ = false;
  bool has_pe_backend_ = true;
  std::vector<const Module*> group_;
  std::vector<const Module*> host_modules_;
  std::vector<const Module*> globals_;
  link::Scope scope_;
  link::ImportPolicy import_policy_;
  link::ImportPolicy runtime_policy_;  // for the C runtime's own imports, which no allow-list is about
};

}  // namespace dlgraft::inspect
