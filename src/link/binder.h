// The rules of ELF resolution: which definition a symbol of an image binds to. Reports use this class as it is. A load
// adds what only a running process has: addresses for the interposers, unique symbols, and a record of who uses whom.
#pragma once

#include "link/import_policy.h"
#include "link/interposers.h"
#include "link/relocate.h"

namespace dlgraft::link {

class Binder : public Resolver {
 public:
  struct Options {
    bool binds_deep = false;   // RTLD_DEEPBIND, which overrides DT_SYMBOLIC
    bool is_observed = false;  // resolve() is to be asked about every symbol
  };

  Binder(const Object& importer, const Scope& scope, const ImportPolicy& policy, Options options);
  virtual ~Binder() = default;

  // In this order: what the policy supplies; the importer's own definition under DT_SYMBOLIC; the first in the scope.
  Binding resolve(const Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) override;
  const Scope* scope_for_own_symbols() const override { return has_shortcut_ ? &scope_ : nullptr; }
  void expect(std::span<const Expected> imports) override;

 protected:
  // Looks the query up in the scope, under the allow-list. Only an import can be given an interposer.
  Binding look_up(const elf::SymbolQuery& query, bool is_import);

  virtual Binding bind_to(Definition definition, const elf::SymbolQuery& /*query*/) { return Binding::to(definition); }
  // The address of dlgraft's function for an interposer. A report has none, and gets zero.
  virtual Address address_of(Interposer /*interposer*/) { return {}; }

  const Object& importer_;
  const Scope& scope_;
  const ImportPolicy& policy_;

 private:
  Binding resolve_alone(const elf::Symbol& symbol, elf::LookupPurpose purpose);
  Binding look_up_as_linker(const elf::SymbolQuery& query, bool is_import);
  Binding bind_found(const elf::SymbolQuery& query, Definition found, bool is_import);
  Binding bind_directly(const elf::SymbolQuery& query, Definition found, bool is_import);
  Binding bind_across_bridge(const elf::SymbolQuery& query, Definition found, bool is_import);
  Binding bind_to_entry(const elf::SymbolQuery& query, const bridge::Entry& entry, bool is_import);
  Binding bind_outside_host(const elf::SymbolQuery& query);

  bool is_symbolic_;
  bool has_shortcut_;
  // What expect() has looked up.
  size_t next_expected_ = 0;
  size_t expected_count_ = 0;
  std::array<const elf::Symbol*, Scope::most_at_once> expected_;
  std::array<Lookup, Scope::most_at_once> lookups_;
};

}  // namespace dlgraft::link
