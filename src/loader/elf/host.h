// The list of the modules that the system loader has loaded. ElfBackend::host needs the loader's lock. A lookup that
// may not wait for the lock makes a temporary Host of its own.
#pragma once

#include "loader/elf/startup_modules.h"

namespace dlgraft::loader {

class Host : Pinned {
 public:
  // Brings the list up to date with what the host has opened and closed, and runs `on_change` if anything was. Call it
  // within platform::with_modules_held().
  Result<void> refresh(const StartupModules& startup, platform::ModuleCounts counts,
                       FunctionRef<Result<void>()> on_change);
  // The system loader's counts at the last refresh. Nothing if that met a module half loaded.
  const std::optional<platform::ModuleCounts>& counts() const { return counts_; }

  // The program first.
  std::span<HostLibrary* const> libraries() const { return libraries_; }

  HostLibrary* find_by_name(std::string_view name) const;
  // By the very text that the system loader was given, which may be relative to a folder that the host has left.
  HostLibrary* find_by_path(std::string_view path) const;
  HostLibrary* find_by_file(const link::Source& source, const elf::Layout& layout) const;
  HostLibrary* find_by_address(Address address) const;
  std::optional<runtime::TlsHome> find_tls_home(const std::byte* address) const;

 private:
  // False if a module was left out for being half loaded.
  Result<bool> read_modules(bool has_removals);
  bool note_module(const platform::HostModule& running, bool has_removals);
  void mark_those_in_use() noexcept;
  void find_late_dependencies();

  arena::Vector<HostLibrary*> libraries_;
  arena::Vector<std::unique_ptr<HostLibrary>> late_;  // owns those that the host has opened since its start
  std::optional<platform::ModuleCounts> counts_;
};

}  // namespace dlgraft::loader
