// A library with all that it needs, as a load into the default namespace of a host would find and order them. It may be
// for either architecture, and none of its code runs.
#pragma once

#include <unordered_map>

#include "inspect/module.h"
#include "link/relocate.h"

namespace dlgraft::inspect {

struct GraphOptions {
  std::vector<std::string> search_folders = {};
  std::optional<std::string> sysroot = {};  // with no slash at its end
  std::string host = {};                    // a program; if empty, the host has only libc
  // Where the library's lowest page goes. The other modules follow it.
  std::optional<Address> base = {};
};

inline constexpr Address default_base(0x7f0000000000);

// For a report, which runs nothing, a name is first taken as a file in the current folder.
Result<link::Found> open_library(const std::string& name, const GraphOptions& options);

class Graph : Pinned {
 public:
  // Fails only for the library itself, or the host. A dependency's failure is kept in its Need.
  static Result<std::unique_ptr<Graph>> read(const std::string& library, GraphOptions options);

  const GraphOptions& options() const { return options_; }
  const Module& root() const { return *root_; }
  // Null unless one was named.
  const Module* host() const { return host_; }
  // The library, and what it needs directly or not, breadth first. Some may belong to the host.
  std::span<const Module* const> group() const { return group_; }
  // The host's global scope: the program, and what it needs.
  std::span<const Module* const> host_modules() const { return host_modules_; }
  // ELF: where symbols are sought. The host's modules come first, then the rest of the group.
  link::Objects scope() const { return scope_.objects(); }
  const Module& module_of(const link::Object& object) const { return *by_object_.at(&object); }

  // What a symbol of `importer` binds to: absent if it is weak and nothing defines it, else unresolved.
  link::Binding bind(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) const;
  // The files that the search for `module` would have reached next.
  std::vector<std::string> later_copies(const Module& module) const;

 private:
  explicit Graph(GraphOptions options) : options_(std::move(options)) {}

  Result<void> read_host();
  Result<void> read_root(const std::string& library);
  Module& adopt(std::unique_ptr<Module> module, std::shared_ptr<const link::Requester> parent);
  void read_needs();
  Result<link::Found> find_file(const std::string& name, link::Format format, const link::Requester* requester) const;
  void satisfy(Need& need, link::Format format, const std::shared_ptr<const link::Requester>& requester);
  Result<void> assign_addresses();
  void order_scope();

  GraphOptions options_;
  const arch::Architecture* architecture_ = nullptr;
  mutable std::optional<link::Search> search_;
  std::vector<std::unique_ptr<Module>> modules_;
  size_t modules_with_needs_ = 0;
  std::unordered_map<std::string, const Module*> by_name_;
  std::unordered_map<const link::Object*, const Module*> by_object_;
  const Module* root_ = nullptr;
  const Module* host_ = nullptr;
  std::vector<const Module*> group_;
  std::vector<const Module*> host_modules_;
  link::Scope scope_;
};

}  // namespace dlgraft::inspect
