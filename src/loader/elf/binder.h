// link::Binder, for a library in this process.
#pragma once

#include "link/binder.h"
#include "loader/elf/mapped_library.h"

namespace dlgraft::loader {

class LiveBinder final : public link::Binder {
 public:
  // When the binding happens: at a load, at a load with RTLD_LAZY, or while the library runs. The first two need the
  // loader's lock.
  enum class Moment : uint8_t { load, lazy_load, running };

  LiveBinder(MappedLibrary& library, const link::Scope& scope, Moment moment);

  // Binds a symbol for a library that is already running. It calls `bind` with a binder over the objects that `list`
  // returns, and starts again if the provider is unloaded meanwhile. It needs a runtime::ReadSection, and takes the
  // loader's lock only if the options have a resolver.
  static Result<link::Binding> bind_running(MappedLibrary& library, FunctionRef<link::ObjectList()> list,
                                            FunctionRef<link::Binding(LiveBinder&)> bind);

  link::Binding resolve(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) override;
  // For dlsym from inside the library. The binding is unresolved if there is no such symbol that it may have.
  link::Binding resolve_name(const elf::SymbolQuery& query, bool is_default_scope);
  // With `records_use`, the provider stays loaded for as long as the library does.
  link::Binding bind_definition(link::Definition definition, bool records_use);
  // Fails if an interposer's entry could not be made, in which case the bindings so far must not be used.
  Result<void> take_outcome() { return std::move(outcome_); }

 private:
  link::Binding bind_to(link::Definition definition, const elf::SymbolQuery& query) override;
  Address address_of(link::Interposer interposer) override;
  void record_use(ElfLibrary& provider);

  MappedLibrary& library_;
  Moment moment_;
  bool is_traced_;
  bool records_uses_ = true;
  bool has_lost_provider_ = false;
  const link::Object* last_used_ = nullptr;
  Result<void> outcome_;
};

}  // namespace dlgraft::loader
