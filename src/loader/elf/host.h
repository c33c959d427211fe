// The list of the modules that the system loader has loaded. All of it needs the loader's lock.
#pragma once

#include "loader/elf/host_library.h"

namespace dlgraft::loader {

class Host : Pinned {
 public:
  // Brings it up to date with what the host has opened and closed. If that is anything, `on_change` runs while every
  // module can still be read.
  Result<void> refresh(FunctionRef<Result<void>()> on_change);
  // The system loader's counts at the last refresh. Nothing if that met a module half loaded.
  const std::optional<platform::ModuleCounts>& counts() const { return counts_; }

  HostLibrary& program() const { return *libraries_.front(); }
  const arena::Vector<std::unique_ptr<HostLibrary>>& libraries() const { return libraries_; }
  // The program, the preloads and all that they need.
  link::Objects global_scope() const { return global_scope_; }

  HostLibrary* find_by_name(std::string_view name) const;
  HostLibrary* find_by_file(const link::Source& source, const elf::Layout& layout) const;
  HostLibrary* find_by_address(Address address) const;
  std::optional<runtime::TlsHome> find_tls_home(const std::byte* address) const;

 private:
  // False if a module was left out for being half loaded.
  Result<bool> read_modules(bool has_removals);
  Result<bool> note_module(const platform::HostModule& running, bool has_removals);
  void mark_those_in_use() noexcept;
  void find_initial_libraries();
  void find_late_dependencies();

  arena::Vector<std::unique_ptr<HostLibrary>> libraries_;
  link::ObjectList global_scope_;
  std::optional<platform::ModuleCounts> counts_;
};

}  // namespace dlgraft::loader
