// The ELF backend's part in one transaction.
#pragma once

#include "loader/elf/backend.h"
#include "loader/elf/strategy.h"
#include "loader/transaction.h"

namespace dlgraft::loader {

class ElfLoad final : public Backend::Load, link::LibraryIndex {
 public:
  ElfLoad(ElfBackend& backend, Transaction& transaction);

  Result<Library*> find_root(std::string_view name) override;
  Result<Library*> find_dependency(std::string_view name, Library& importer) override;
  Result<Library*> map(const link::Source& source, const Provenance& provenance) override;
  Result<Library*> map_objects(const link::Source& source, const Provenance& provenance) override;
  Result<void> find_dependencies(Library& library) override;
  Result<void> link(Library& root) override;

  Transaction& transaction() const { return transaction_; }
  link::Search& search();
  os::PageCopier& page_copier() { return page_copier_; }
  Strategy& strategy() const { return *strategy_; }

 private:
  std::string_view path_of(std::string_view name) override { return strategy_->indexed_path(name); }

  // The host's modules, looked at once a load.
  Result<Host*> host();
  bool may_bridge() const;
  bool serves(const Library* library, const link::Requester* requester) const;
  Result<Library*> find(std::string_view name, const link::SharedRequester& requester);
  Result<Library*> find_shared(std::string_view name);
  Result<Library*> find_cxx_runtime_without_files(std::string_view name, const link::Requester* requester);
  Result<Library*> find_hosts_cxx_runtime(std::string_view name, const link::Requester* requester);
  Result<Library*> find_without_its_file(std::string_view name, const link::SharedRequester& requester);
  Result<Library*> find_provided(std::string_view name);
  Result<Library*> open_provided(std::string_view name);
  Result<Library*> share(HostLibrary& library);
  Result<Library*> find_in_place_of(const MappedLibrary& part, const link::Source& source);
  Result<Library*> map_companion(std::string_view name, HostLibrary& libc);
  Result<std::unique_ptr<MappedLibrary>> map_library(const link::Source& source, elf::Layout&& layout,
                                                     const Provenance& provenance);

  ElfBackend& backend_;
  Transaction& transaction_;
  bool has_current_host_ = false;
  std::optional<link::Search> search_;
  os::PageCopier page_copier_;
  std::unique_ptr<Strategy> first_strategy_;
  Strategy* strategy_;  // first_strategy_, or the one that it has chosen for the root
};

}  // namespace dlgraft::loader
