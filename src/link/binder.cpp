#include "link/binder.h"

namespace dlgraft::link {
namespace {

Definition find_outside_host(Objects scope, const elf::SymbolQuery& query) {
  for (const Object* object : scope) {
    const elf::Symbol* symbol = object->is_shared() ? nullptr : object->image.symbols().find(query);
    if (symbol != nullptr) return {object, symbol};
  }
  return {};
}

}  // namespace

Binder::Binder(const Object& importer, const Scope& scope, const ImportPolicy& policy, Options options)
    : importer_(importer),
      scope_(scope),
      policy_(policy),
      is_symbolic_((importer.image.dynamic().flags & elf::df_symbolic) != 0 && !options.binds_deep),
      has_shortcut_(policy.symbols.empty() && !options.is_observed) {}

// A lookup waits for half a dozen cache lines in turn, so it pays to fetch all of a table that will get many.
void Binder::expect_imports() const {
  constexpr uint64_t bytes_worth_a_lookup = 2048;
  const uint64_t budget = importer_.image.symbols().imports().size() * bytes_worth_a_lookup;
  for (const Object* dependency : importer_.needed) {
    if (dependency != nullptr) dependency->image.symbols().prefetch_if_within(budget / importer_.needed.size());
  }
}

Binding Binder::resolve(const Object& /*importer*/, const elf::Symbol& symbol, elf::LookupPurpose purpose) {
  const elf::SymbolTable& symbols = importer_.image.symbols();
  const elf::SymbolQuery query(symbols.name_of(symbol), purpose, symbols.version_of(symbol));
  const bool is_import = !elf::is_defined(symbol);
  if (policy_.is_in_force()) [[unlikely]] {
    const auto supplied =
        is_import ? policy_.supplied(query.name, query.version ? query.version->name : "", importer_.path().c_str())
                  : policy_.defined(query.name);
    if (supplied && elf::type_of(symbol) != elf::stt_tls) return Binding::to(dlgraft::address_of(*supplied));
  }

  // The engine's shortcut binds an image's own symbols without their names. So that damaged tables give one result
  // whoever watches, the same rule holds here, and a definition that its hash table does not lead to still counts.
  const Definition own{&importer_, &symbol};
  if (!is_import && (is_symbolic_ || (elf::is_plain_definition(symbol) &&
                                      scope_.is_first_to_define(importer_, symbols.index_of(symbol))))) {
    return bind_to(own, query);
  }
  Binding binding = look_up(query, is_import);
  if (binding.kind != Binding::Kind::unresolved) return binding;
  if (!is_import && elf::is_offered(symbol)) return bind_to(own, query);
  return elf::binding_of(symbol) == elf::stb_weak ? Binding{Binding::Kind::absent, 0, {}} : binding;
}

Binding Binder::look_up(const elf::SymbolQuery& query, bool is_import) {
  Definition found = scope_.find(query);
  if (found && !found.object->is_shared()) return bind_to(found, query);
  const auto interposer = is_import ? find_interposer(query) : std::nullopt;
  if (!found && !interposer) return {};

  if (policy_.allow_list && !policy_.allows(query.name) && !(found && found.object->role == SystemRole::unwinder)) {
    found = find_outside_host(scope_.objects(), query);
    return found ? bind_to(found, query) : Binding::denied();
  }
  return interposer ? Binding::to(address_of(*interposer)) : bind_to(found, query);
}

}  // namespace dlgraft::link
