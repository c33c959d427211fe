#include "link/binder.h"

#include "link/bridging.h"
#include "platform/platform.h"

namespace dlgraft::link {
namespace {

Definition find_successor(Objects scope, std::string_view name) {
  const auto libc = std::ranges::find(scope, SystemRole::core, &Object::role);
  const std::string_view successor = libc != scope.end() ? (*libc)->system->successor_of(name) : "";
  return successor.empty() ? Definition() : find_in({libc, 1}, elf::SymbolQuery(successor));
}

// Finds the function or variable of the host that a bridge entry leads to. Usually only the C library is asked. If the
// entry renames the import, the host's other modules are too: they may interpose the target, or hold its copy
// relocation.
Definition find_bridges_target(Objects scope, const elf::SymbolQuery& target, bool is_renamed) {
  for (const Object* object : scope) {
    const bool may_provide = is_c_library(object->role) || (is_renamed && object->is_shared());
    const elf::Symbol* const symbol = may_provide ? object->image.symbols().find(target) : nullptr;
    if (symbol != nullptr && elf::is_defined(*symbol)) return {object, symbol};
  }
  return {};
}

// The newest version of a symbol that has no default one. Code that was compiled against an older C library needs such
// symbols, and so does code that expects libgcc.a, whose __cpu_model is one in libgcc_s.
[[gnu::cold]] Definition find_retired(Objects scope, elf::SymbolQuery query) {
  for (const Object* object : scope) {
    const elf::SymbolTable& symbols = object->image.symbols();
    if (object->is_from_object_files || !symbols.may_define(query.hash)) continue;
    for (size_t index = symbols.versions().size(); index-- != 0;) {
      query.version = &symbols.versions()[index];
      const elf::Symbol* const symbol =
          query.version->name.empty() || !query.version->file.empty() ? nullptr : symbols.find(query);
      if (symbol != nullptr) return {object, symbol};
    }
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

[[gnu::flatten]] void Binder::expect(std::span<const Expected> imports) {
  const elf::SymbolTable& symbols = importer_.image.symbols();
  if (policy_.is_in_force() || importer_.is_from_object_files) return;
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

  // Relocator::apply_own() binds an image's own symbols without reading their names, but not while an observer watches.
  // The same rule is applied here, so that damaged tables give one result either way: a definition counts even if the
  // hash table does not lead to it.
  const Definition own{&importer_, &symbol};
  if (!is_import && (is_symbolic_ || (elf::is_plain_definition(symbol) &&
                                      scope_.is_first_to_define(importer_, symbols.index_of(symbol))))) {
    return bind_to(own, query);
  }
  Binding binding = importer_.is_from_object_files ? look_up_as_linker(query, is_import) : look_up(query, is_import);
  if (binding.kind != Binding::Kind::unresolved) return binding;
  if (!is_import && elf::is_offered(symbol)) return bind_to(own, query);
  return elf::binding_of(symbol) == elf::stb_weak ? Binding{Binding::Kind::absent, 0, {}} : binding;
}

Binding Binder::look_up(const elf::SymbolQuery& query, bool is_import) {
  return bind_found(query, scope_.find(query), is_import);
}

[[gnu::always_inline]] inline Binding Binder::bind_directly(const elf::SymbolQuery& query, Definition found,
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
    return bind_outside_host(query);
  }
  return interposer ? Binding::to(address_of(*interposer)) : bind_to(found, query);
}

[[gnu::always_inline]] inline Binding Binder::bind_found(const elf::SymbolQuery& query, Definition found,
                                                         bool is_import) {
  if (importer_.crossing != bridge::Crossing::none || (found && is_foreign(found.object->crossing))) [[unlikely]]
    return bind_across_bridge(query, found, is_import);
  return bind_directly(query, found, is_import);
}

// For an image that was linked from object files. A static linker gives an import without a version the default
// version, where a dynamic linker would give it the oldest.
[[gnu::cold]] Binding Binder::look_up_as_linker(const elf::SymbolQuery& query, bool is_import) {
  Definition found =
      scope_.find(elf::SymbolQuery({query.name, query.hash}, elf::LookupPurpose::by_name, query.version));
  if (!found && query.version == nullptr) found = find_retired(scope_.objects(), query);
  return bind_found(query, found, is_import);
}

// For a name that the allow-list denies: only a definition outside the host and its C runtime will do.
[[gnu::noinline]] Binding Binder::bind_outside_host(const elf::SymbolQuery& query) {
  for (const Object* object : scope_.objects()) {
    const elf::Symbol* symbol = object->is_shared() ? nullptr : object->image.symbols().find(query);
    if (symbol != nullptr) return bind_to({object, symbol}, query);
  }
  return Binding::denied();
}

// The bridge takes the C library's place in the scope. Where it translates a name, the host's own definitions of that
// name are passed over, as they follow the ABI of the host's C library.
[[gnu::noinline]] Binding Binder::bind_across_bridge(const elf::SymbolQuery& query, Definition found, bool is_import) {
  using Kind = bridge::Entry::Kind;
  const bool is_foreign = bridge::is_foreign(importer_.crossing);
  const bool is_for_libc = importer_.crossing != bridge::Crossing::none && may_be_from_libc(importer_, query.version);
  const auto is_apt = [&](const Object& object) {
    return !(is_foreign && is_c_library(object.role)) && !has_other_cxx_runtime(object, importer_, query.name);
  };
  const bool may_be_libcs =
      is_foreign && is_for_libc && found && (query.version != nullptr || found.object->is_shared());
  if ((found && !may_be_libcs && is_apt(*found.object)) || (is_import && find_interposer(query))) {
    return bind_directly(query, found, is_import);
  }

  const bridge::Entry entry = is_for_libc ? bridge::find(importer_.crossing, query) : bridge::Entry{Kind::unknown, {}};
  const bool is_translated = entry.kind == Kind::own || (entry.kind == Kind::hosts && entry.text != query.name);
  bool has_met_libc = false;
  for (const Object* object : scope_.objects()) {
    if (is_c_library(object->role) && !std::exchange(has_met_libc, true)) {
      const Binding binding = bind_to_entry(query, entry, is_import);
      if (binding.kind != Binding::Kind::unresolved || binding.is_denied) return binding;
    }
    if (!is_apt(*object) || (is_translated && object->is_shared())) continue;
    if (const elf::Symbol* symbol = object->image.symbols().find(query))
      return bind_directly(query, {object, symbol}, is_import);
  }
  // An image that names no C library may be for either.
  const bool takes_any = importer_.built_for == nullptr && importer_.system->bridges_unasked;
  return takes_any ? bind_directly(query, found, is_import) : Binding();
}

// The allow-list is about the name that the image asks for.
Binding Binder::bind_to_entry(const elf::SymbolQuery& query, const bridge::Entry& entry, bool is_import) {
  Binding binding = Binding::to(entry.address);
  const elf::SymbolQuery target(entry.text);
  const bool is_hosts = entry.kind == bridge::Entry::Kind::hosts;
  const bool is_renamed = target.name != query.name;
  const auto interposer = is_hosts && is_import ? find_interposer(target) : std::nullopt;
  const Definition found = is_hosts ? find_bridges_target(scope_.objects(), target, is_renamed) : Definition();
  if (!found && !interposer && entry.kind != bridge::Entry::Kind::own) return {};
  if (policy_.allow_list && !policy_.allows(query.name)) return bind_outside_host(query);
  if (interposer || found) binding = interposer ? Binding::to(address_of(*interposer)) : bind_to(found, target);
  binding.is_bridged = is_renamed || !bridge::is_foreign(importer_.crossing);
  return binding;
}

}  // namespace dlgraft::link
