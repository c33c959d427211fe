#include "loader/elf/binder.h"

#include "arch/native.h"
#include "base/pointer_set.h"
#include "loader/elf/host.h"
#include "loader/elf/takeovers.h"

namespace dlgraft::loader {
namespace {

using link::Binding;

// The host may have replaced a function of a shared library, or copied one of its variables into the program.
link::Definition as_the_host_binds(link::Definition definition, const elf::SymbolQuery& query) {
  const link::Objects scope = Host::known().global_scope();
  const link::Definition earlier = link::find_in({scope.begin(), std::ranges::find(scope, definition.object)}, query);
  return earlier ? earlier : definition;
}

link::Definition find_outside_host(link::Objects scope, const elf::SymbolQuery& query) {
  for (const link::Object* object : scope) {
    const elf::Symbol* symbol = ElfLibrary::of(*object).is_shared() ? nullptr : object->image.symbols().find(query);
    if (symbol != nullptr) return {object, symbol};
  }
  return {};
}

bool is_from_libgcc(const link::Object& object) {
  return link::system_role(ElfLibrary::of(object).name()) == link::SystemRole::unwinder;
}

[[gnu::cold]] void trace_binding(const link::Object& importer, const elf::SymbolQuery& query, const Binding& binding) {
  std::string_view provider =
      binding.definition ? binding.definition.object->path : std::string_view("dlgraft or its options");
  if (provider.empty()) provider = "the program";
  if (binding.kind == Binding::Kind::absent || binding.kind == Binding::Kind::unresolved) provider = "nothing";
  write_trace({"bindings: ", Untrusted{importer.path}, ": ", Untrusted{query.name}, query.version ? "@" : "",
               Untrusted{query.version ? query.version->name : ""}, " -> ", Untrusted{provider}});
}

}  // namespace

std::vector<const link::Object*> global_scope_of(Namespace& space, bool run_code) {
  const Host& host = Host::known();
  const std::vector<const link::Object*>& promoted = space.registry(run_code).promoted;
  std::vector<const link::Object*> scope;
  scope.reserve(host.global_scope().size() + promoted.size() + 8);
  for (const link::Object* object : host.global_scope()) {
    if (space.sees_host() || link::is_always_shared(static_cast<const HostLibrary*>(object)->role())) {
      scope.push_back(object);
    }
  }
  scope.insert(scope.end(), promoted.begin(), promoted.end());
  return scope;
}

std::vector<const link::Object*> scope_of(MappedLibrary& library) {
  library.root().prepare_for_lookups();
  const link::Objects group = library.root().group();
  std::vector<const link::Object*> scope = global_scope_of(*library.space(), library.runs_code());
  if (!library.space()->sees_host()) {
    // A libstdc++ that is shared comes first as it does for the host, so that there is one of each of its objects.
    for (const link::Object* object : group) {
      if (ElfLibrary::of(*object).space() == nullptr) scope.insert(scope.begin(), object);
    }
  }
  scope.insert(library.binds_deep() ? scope.begin() : scope.end(), group.begin(), group.end());
  PointerSet seen;
  std::erase_if(scope, [&](const link::Object* object) { return !seen.insert(object); });
  return scope;
}

std::vector<const link::Object*> running_scope_of(MappedLibrary& library) {
  std::vector<const link::Object*> scope = scope_of(library);
  if (library.life.users == 0) return scope;
  for (const auto& [order, other] : library.space()->libraries()) {
    const ElfLibrary* user = ElfLibrary::from(other.get());
    if (user == nullptr || user == &library.root() || !user->life.is_registered || !user->has_group()) continue;
    if (std::ranges::find(user->group(), &library) == user->group().end()) continue;
    scope.insert(scope.end(), user->group().begin(), user->group().end());
  }
  return scope;
}

Binder::Binder(MappedLibrary& library, const link::Scope& scope)
    : library_(library),
      scope_(scope),
      policy_(*library.policy()),
      is_symbolic_((library.image.dynamic().flags & DF_SYMBOLIC) != 0 && !library.binds_deep()),
      has_shortcut_(policy_.symbols.empty() && !is_traced(Topic::bindings)) {}

// A lookup waits for half a dozen cache lines in turn, so it pays to fetch all of a table that will get many.
void Binder::expect_imports() const {
  constexpr uint64_t bytes_worth_a_lookup = 2048;
  const uint64_t budget = library_.image.symbols().imports().size() * bytes_worth_a_lookup;
  for (Library* dependency : library_.dependencies()) {
    ElfLibrary::from(dependency)->image.symbols().prefetch_if_within(budget / library_.dependencies().size());
  }
}

Binding Binder::resolve(const link::Object& /*importer*/, const elf::Symbol& symbol, elf::LookupPurpose purpose) {
  const elf::SymbolTable& symbols = library_.image.symbols();
  const elf::SymbolQuery query(symbols.name_of(symbol), purpose, symbols.version_of(symbol));
  const bool is_import = !elf::is_defined(symbol);
  Binding binding;
  std::optional<void*> supplied;
  if (policy_.has_import_policy()) [[unlikely]] {
    supplied = is_import ? policy_.supplied(query.name, query.version ? query.version->name : "", library_.path)
                         : policy_.defined(query.name);
  }
  if (supplied && elf::type_of(symbol) != STT_TLS) {
    binding = Binding::to(address_of(*supplied));
  } else if (is_symbolic_ && !is_import) {
    binding = bind_to({&library_, &symbol}, true);
  } else {
    binding = look_up(query, is_import, true);
  }
  if (binding.kind == Binding::Kind::unresolved) {
    if (elf::binding_of(symbol) == STB_WEAK) {
      binding.kind = Binding::Kind::absent;
    } else if (has_denied_) {
      denied_.push_back({&library_, &symbol});
    }
  }
  if (!has_shortcut_ && is_traced(Topic::bindings)) trace_binding(library_, query, binding);
  return binding;
}

Binding Binder::resolve_name(const elf::SymbolQuery& query, bool is_default_scope) {
  const link::Definition found = is_default_scope ? link::Definition() : scope_.find(query);
  if (is_default_scope || (found && ElfLibrary::of(*found.object).is_shared())) {
    if (const auto supplied = policy_.supplied(query.name, query.version ? query.version->name : "", library_.path)) {
      return Binding::to(address_of(*supplied));
    }
  }
  if (!is_default_scope && !found) return {};
  return look_up(query, true, is_default_scope);
}

Binding Binder::look_up(const elf::SymbolQuery& query, bool is_import, bool records_use) {
  has_denied_ = false;
  link::Definition found = scope_.find(query);
  if (found && !ElfLibrary::of(*found.object).is_shared()) return bind_to(found, records_use);
  const Takeover* takeover = is_import ? find_takeover(query) : nullptr;
  if (!found && takeover == nullptr) return {};
  if (policy_.allow_list && !policy_.allows(query.name) && !(found && is_from_libgcc(*found.object))) {
    found = find_outside_host(scope_.objects(), query);
    has_denied_ = !found;
    return found ? bind_to(found, records_use) : Binding();
  }
  if (takeover != nullptr) return Binding::to(takeover_for(*takeover, &library_));
  return bind_to(library_.space()->sees_host() ? found : as_the_host_binds(found, query), records_use);
}

Binding Binder::bind_to(link::Definition definition, bool records_use) {
  if (elf::binding_of(*definition.symbol) == STB_GNU_UNIQUE) {
    definition = ElfLibrary::of(*definition.object).unique_definition(*definition.symbol);
    records_use = true;
  }
  ElfLibrary& provider = ElfLibrary::of(*definition.object);
  if (records_use && std::exchange(last_used_, &provider) != &provider) library_.add_use(provider);
  Binding binding = Binding::to(definition);
  if (binding.kind == Binding::Kind::indirect && provider.space() == nullptr) {
    // The host's code is running already, so there is no reason to put this off.
    binding = {Binding::Kind::address, arch::call_ifunc_resolver(Address(binding.value)).value, definition};
  }
  return binding;
}

}  // namespace dlgraft::loader
