// A library with all that it needs, as a load into the default namespace of a host would find and order them. It may be
// for either architecture, and none of its code runs.
#pragma once

#include <unordered_map>

#include "inspect/module.h"
#include "link/binder.h"
#include "link/dependency_walk.h"

namespace dlgraft::inspect {

struct GraphOptions {
  std::vector<std::string> search_folders = {};
  std::optional<std::string> sysroot = {};  // with no slash at its end
  std::string host = {};                    // a program; if empty, the host has only libc
  // Where the library's lowest page goes. The other modules follow it.
  std::optional<Address> base = {};
  const platform::SystemProfile* system = &platform::native_profile();
};

inline constexpr Address default_base(0x7f0000000000);

// For a report, which runs nothing, a name is first taken as a file in the current folder.
Result<link::Found> open_library(const std::string& name, const GraphOptions& options);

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
  // The host's global scope: the program, and what it needs.
  std::span<const Module* const> host_modules() const { return host_modules_; }
  // ELF: where symbols are sought. The host's modules come first, then the rest of the group.
  link::Objects scope() const { return scope_.objects(); }
  // A report defines no symbol, and allows every import.
  const link::ImportPolicy& import_policy() const { return import_policy_; }
  link::Binder binder_for(const link::Object& importer) const { return {importer, scope_, import_policy_, {}}; }
  // What the walk has made of a DLL that `asker` names.
  static Result<link::Module*> found_for(std::string_view name, const link::Module& asker);

  // The files that the search for `module` would have reached next.
  std::vector<std::string> later_copies(const Module& module) const;

 private:
  explicit Graph(GraphOptions options) : options_(std::move(options)) {}

  Result<void> read_host();
  Result<void> read_root(const std::string& library);
  Result<Module*> adopt(std::unique_ptr<Module> module, link::SharedRequester parent);
  Result<link::Found> find_file(std::string_view name, link::Format format, const link::Requester* requester) const;
  Result<Module*> find_module(std::string_view name, link::Format format, const link::SharedRequester& requester);

  Result<link::Module*> locate(std::string_view name, link::Module& importer) override;
  Result<void> visit(link::Module& module) override;
  Result<void> on_missing(link::Module& importer, std::string_view name, bool is_required, Error cause) override;

  Result<void> assign_addresses();
  void order_scope();

  GraphOptions options_;
  const arch::Architecture* architecture_ = nullptr;
  mutable std::optional<link::Search> search_;
  std::vector<std::unique_ptr<Module>> modules_;
  std::unordered_map<std::string, Module*> by_name_;
  Module* root_ = nullptr;
  const Module* host_ = nullptr;
  std::vector<const Module*> group_;
  std::vector<const Module*> host_modules_;
  link::Scope scope_;
  link::ImportPolicy import_policy_;
};

}  // namespace dlgraft::inspect
