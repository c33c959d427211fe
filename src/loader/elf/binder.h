// link::Binder, for a library in this process. It needs the loader's lock.
#pragma once

#include "link/binder.h"
#include "loader/elf/mapped_library.h"

namespace dlgraft::loader {

class LiveBinder final : public link::Binder {
 public:
  LiveBinder(MappedLibrary& library, const link::Scope& scope);

  link::Binding resolve(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) override;
  // For dlsym from inside the library. The binding is unresolved if there is no such symbol that it may have.
  link::Binding resolve_name(const elf::SymbolQuery& query, bool is_default_scope);
  // With `records_use`, the provider stays loaded for as long as the library does.
  link::Binding bind_definition(link::Definition definition, bool records_use);

 private:
  link::Binding bind_to(link::Definition definition, const elf::SymbolQuery& query) override;
  Address address_of(link::Interposer interposer) override;

  MappedLibrary& library_;
  bool is_traced_;
  bool records_uses_ = true;
  const link::Object* last_used_ = nullptr;
};

}  // namespace dlgraft::loader
