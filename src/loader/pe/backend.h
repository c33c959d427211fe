// The PE backend, and all that it keeps for the process.
#pragma once

#include "loader/pe/dll.h"
#include "loader/pe/runtime_services.h"

namespace dlgraft::loader {

class PeBackend final : public Backend {
 public:
  // Whoever has a DLL may call it without the loader's lock.
  static PeBackend& get() { return *static_cast<PeBackend*>(of(link::Format::pe)); }

  std::unique_ptr<Load> begin(Transaction& transaction) override;
  void release_unused() noexcept override;
  void before_fork() noexcept override;
  void after_fork(bool is_child) noexcept override;

  RuntimeServices services;
  // The DLLs that get DLL_THREAD_ATTACH and DLL_THREAD_DETACH, in the order in which they were attached.
  os::Mutex listeners_mutex;
  arena::Vector<std::shared_ptr<EntryPoints>> listeners;
  // Over the tables of thunks and of forwarders' targets, in all DLLs. It comes before the runtime's table_mutex.
  os::Mutex thunks_mutex;
};

// The DLL of this name that is loaded already, or that the provider or a search gives. It is never null.
Result<Library*> locate_dll(Transaction& transaction, std::string_view name, const link::SharedRequester& requester);

}  // namespace dlgraft::loader
