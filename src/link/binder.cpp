#include "link/binder.h"

#include "platform/platform.h"

namespace dlgraft::link {
namespace {

[[gnu::noinline]] Definition find_outside_host(Objects scope, const elf::SymbolQuery& query) {
  for (const Object* object : scope) {
    const elf::Symbol* symbol = object->is_shared() ? nullptr : object->image.symbols().find(query);
    if (symbol != nullptr) return {object, symbol};
  }
  return {};
}

Definition find_successor(Objects scope, std::string_view name) {
  const auto libc = std::ranges::find(scope, SystemRole::core, &Object::role);
  const std::string_view successor = libc != scope.end() ? (*libc)->system->successor_of(name) : "";
  return successor.empty() ? Definition() : find_in({libc, 1}, elf::SymbolQuery(successor));
}

}  // namespace

Binder::Binder(const Object& importer, const Scope& scope, const ImportPolicy& policy, Options options)
    : importer_(importer),
      scope_(scope),
      policy_(policy),
      is_symbolic_((importer.image.dynamic().flags & elf::df_symbolic) != 0 && !options.binds_deep),
      has_shortcut_(policy.symbols.empty() && !options.is_observed) {}

[[gnu::flatten]] void Binder::expect(std::span<const Expected> imports) {
  const elf::SymbolTable& symbols = importer_.image.symbols();
  if (policy_.is_in_force()) return;
  next_expected_ = 0;
  expected_count_ = imports.size();
  for (size_t index = 0; index < imports.size(); ++index) {
    expected_[index] = imports[index].symbol;
    lookups_[index].query = symbols.query_for(*imports[index].symbol, imports[index].purpose);
  }
  scope_.find_all(std::span(lookups_).first(imports.size()));
}

Binding Binder::resolve(const Object& /*importer*/, const elf::Symbol& symbol, elf::LookupPurpose purpose) {
  const bool is_expected = next_expected_ < expected_count_ && expected_[next_expected_] == &symbol &&
                           lookups_[next_expected_].query.purpose == purpose;
  if (!is_expected) return resolve_alone(symbol, purpose);
  const auto& [query, found] = lookups_[next_expected_++];
  Binding binding = bind_found(query, found, true);
  if (binding.kind == Binding::Kind::unresolved && elf::binding_of(symbol) == elf::stb_weak) {
    binding.kind = Binding::Kind::absent;
  }
  return binding;
}

[[gnu::noinline]] Binding Binder::resolve_alone(const elf::Symbol& symbol, elf::LookupPurpose purpose) {
  const elf::SymbolTable& symbols = importer_.image.symbols();
  const elf::SymbolQuery query = symbols.query_for(symbol, purpose);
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
  return bind_found(query, scope_.find(query), is_import);
}

[[gnu::always_inline]] inline Binding Binder::bind_found(const elf::SymbolQuery& query, Definition found,
                                                         bool is_import) {
  if (found && !found.object->is_shared()) {
    // A C++ runtime's own list of thread_local destructors would not keep their libraries loaded.
    if (!platform::has_thread_destructors && is_import && find_interposer(query) == Interposer::thread_atexit)
      return Binding::to(address_of(Interposer::thread_atexit));
    return bind_to(found, query);
  }
  const auto interposer = is_import ? find_interposer(query) : std::nullopt;
  if (!found && !interposer) {
    if (importer_.system->large_file_functions.empty()) return {};
    if (!(found = find_successor(scope_.objects(), query.name))) return {};
  }

  if (policy_.allow_list && !policy_.allows(query.name) && !(found && is_unwinder(found.object->role))) {
    found = find_outside_host(scope_.objects(), query);
    return found ? bind_to(found, query) : Binding::denied();
  }
  return interposer ? Binding::to(address_of(*interposer)) : bind_to(found, query);
}

}  // namespace dlgraft::link
