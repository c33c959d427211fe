// The walk from a library to all that it needs. A load and a report differ only in where a name leads, and in whether
// a missing library ends the walk.
#pragma once

#include "base/result.h"
#include "link/module.h"

namespace dlgraft::link {

inline constexpr uint32_t max_dependency_depth = 4096;

class DependencyWalk : Pinned {
 public:
  // Visits each module that has been added since the last call, and those that the visits add. So it goes breadth
  // first, which decides whose search paths find a library that several need.
  Result<void> walk();

  // The visit of an ELF image: makes each DT_NEEDED, DT_FILTER and DT_AUXILIARY a dependency.
  Result<void> find_needed(Object& importer);
  // Finds the module that a dependency's name stands for, which must have the importer's format. Null for an ELF
  // library that the host provides. An error names the dependency, and not the importer.
  Result<Module*> find(std::string_view name, Module& importer);

 protected:
  ~DependencyWalk() = default;

  std::span<Module* const> added() const { return added_; }
  // For a module that is new to the walk. Call check_depth() first.
  void add(Module& module) { added_.push_back(&module); }
  // The error gives the cause; the caller names the file.
  static Result<void> check_depth(const Module& module);

  // The module that is known by that name already, or else a new one of any format, which it adds.
  virtual Result<Module*> locate(std::string_view name, Module& importer) = 0;
  virtual Result<void> visit(Module& module) = 0;
  // Called for a dependency that cannot be had. Returning an error ends the walk, as the default does if `is_required`.
  // A DT_AUXILIARY library that does not exist is not required.
  virtual Result<void> on_missing(Module& importer, std::string_view name, bool is_required, Error cause);

 private:
  Result<void> find_implied(Object& importer);

  arena::Vector<Module*> added_;
  size_t visited_ = 0;
};

}  // namespace dlgraft::link
