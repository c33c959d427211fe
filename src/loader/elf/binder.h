// The rules of resolution: which definition a loaded library gets for a name. All of it needs the loader's lock.
#pragma once

#include "link/problems.h"
#include "loader/elf/mapped_library.h"

namespace dlgraft::loader {

// What every library of a namespace sees: the host's global scope, or in a new namespace the shared libraries alone,
// and then what has been promoted.
std::vector<const link::Object*> global_scope_of(Namespace& space, bool run_code);
// That, with the group of the library's root before or after it.
std::vector<const link::Object*> scope_of(MappedLibrary& library);
// That, then the group of each library that has been opened since and depends on it: for what is bound after the load.
std::vector<const link::Object*> running_scope_of(MappedLibrary& library);

class Binder final : public link::Resolver {
 public:
  Binder(MappedLibrary& library, const link::Scope& scope);

  link::Binding resolve(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) override;
  const link::Scope* scope_for_own_symbols() const override { return has_shortcut_ ? &scope_ : nullptr; }
  void expect_imports() const override;

  // For dlsym from inside the library. The binding is unresolved if there is no such symbol that it may have.
  link::Binding resolve_name(const elf::SymbolQuery& query, bool is_default_scope);

  // With `records_use`, the provider stays loaded for as long as the library does.
  link::Binding bind_to(link::Definition definition, bool records_use);

  // The imports that were left unresolved for being off the allow-list.
  const std::vector<link::Import>& denied() const { return denied_; }

 private:
  link::Binding look_up(const elf::SymbolQuery& query, bool is_import, bool records_use);

  MappedLibrary& library_;
  const link::Scope& scope_;
  const Policy& policy_;
  bool is_symbolic_;
  bool has_shortcut_;        // nothing but the scope decides about its own symbols, and nobody is watching
  bool has_denied_ = false;  // by the last lookup
  const link::Object* last_used_ = nullptr;
  std::vector<link::Import> denied_;
};

}  // namespace dlgraft::loader
