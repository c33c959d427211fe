// The modules that were loaded with the program: itself, the preloads and all that they need. They never change or go,
// so any thread may read them at any time, without a lock.
#pragma once

#include "loader/elf/host_library.h"

namespace dlgraft::loader {

class StartupModules : Pinned, public arena::Allocated {
 public:
  // It takes the system loader's list lock, and calls no malloc unless it fails.
  static Result<std::unique_ptr<StartupModules>> read();

  HostLibrary& program() const { return *libraries_.front(); }
  const arena::Vector<std::unique_ptr<HostLibrary>>& libraries() const { return libraries_; }
  // All of them, in the order of lookup.
  link::Objects global_scope() const { return global_scope_; }
  // Whether the system loader's list is known to have no other module while it has these counts.
  bool are_alone_at(platform::ModuleCounts counts) const { return counts_if_alone_ == counts; }
  HostLibrary* find_by_address(Address address) const;
  // A symbol of the C library or the system loader themselves, whatever interposes it.
  link::Definition find_in_system(std::string_view name) const;

 private:
  void drop_late_modules();

  arena::Vector<std::unique_ptr<HostLibrary>> libraries_;
  link::ObjectList global_scope_;
  std::optional<platform::ModuleCounts> counts_if_alone_;
};

}  // namespace dlgraft::loader
