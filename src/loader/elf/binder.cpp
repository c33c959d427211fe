#include "loader/elf/binder.h"

#include "arch/native.h"
#include "loader/elf/backend.h"
#include "loader/elf/interposers.h"
#include "loader/elf/lazy_calls.h"
#include "loader/lock.h"
#include "loader/namespace.h"
#include "loader/trace.h"

namespace dlgraft::loader {
namespace {

using link::Binding;

// The host may have replaced a function of a shared library, or copied one of its variables into the program.
[[gnu::noinline]] link::Definition as_the_host_binds(link::Definition definition, const elf::SymbolQuery& query) {
  const link::Objects scope = startup_modules().global_scope();
  const link::Definition earlier = link::find_in({scope.begin(), std::ranges::find(scope, definition.object)}, query);
  return earlier ? earlier : definition;
}

[[gnu::cold]] void trace_binding(const link::Object& importer, const elf::Symbol& symbol, const Binding& binding) {
  std::string_view provider = binding.is_bridged ? "the bridge" : "dlgraft or its options";
  if (binding.definition) provider = binding.definition.object->path();
  if (provider.empty()) provider = "the program";
  if (binding.kind == Binding::Kind::absent || binding.kind == Binding::Kind::unresolved) provider = "nothing";
  const elf::Version* version = importer.image.symbols().version_of(symbol);
  write_trace({"bindings: ", Untrusted{importer.path()}, ": ", Untrusted{importer.image.symbols().name_of(symbol)},
               version ? "@" : "", Untrusted{version ? version->name : ""}, " -> ", Untrusted{provider}});
}

}  // namespace

LiveBinder::LiveBinder(MappedLibrary& library, const link::Scope& scope, Moment moment)
    : Binder(library, scope, library.policy()->imports, {library.binds_deep(), is_traced(Topic::bindings)}),
      library_(library),
      moment_(moment),
      is_traced_(is_traced(Topic::bindings)) {}

Result<Binding> LiveBinder::bind_running(MappedLibrary& library, FunctionRef<link::ObjectList()> list,
                                         FunctionRef<Binding(LiveBinder&)> bind) {
  std::optional<LoaderLock> lock;
  if (library.policy()->imports.resolver.function != nullptr) lock.emplace();
  for (;;) {
    link::ObjectList objects = list();
    // A finaliser still sees what goes with its library, until that has been finalised.
    std::erase_if(objects, [&](const link::Object* object) {
      const ElfLibrary& other = ElfLibrary::of(*object);
      return library.is_condemned() ? other.has_ended() && &other != &library : other.is_condemned();
    });
    const link::Scope scope(std::move(objects), 0);
    LiveBinder binder(library, scope, Moment::running);
    const Binding binding = bind(binder);
    DLGRAFT_TRY(about(library.path(), binder.take_outcome()));
    if (!binder.has_lost_provider_) return binding;
  }
}

Binding LiveBinder::resolve(const link::Object& importer, const elf::Symbol& symbol, elf::LookupPurpose purpose) {
  Binding binding = Binder::resolve(importer, symbol, purpose);
  // A weak function may have come by the time that it is called.
  if (binding.kind == Binding::Kind::absent && moment_ == Moment::lazy_load && purpose == elf::LookupPurpose::call &&
      elf::type_of(symbol) != elf::stt_tls && can_bind_lazily(importer.image, symbol)) {
    binding = {};
  }
  if (is_traced_) trace_binding(importer, symbol, binding);
  return binding;
}

Binding LiveBinder::resolve_name(const elf::SymbolQuery& query, bool is_default_scope) {
  const link::Definition found = is_default_scope ? link::Definition() : scope_.find(query);
  const bool is_bridged = library_.crossing != bridge::Crossing::none;
  if (is_default_scope || (found ? found.object->is_shared() : is_bridged)) {
    const auto supplied =
        policy_.supplied(query.name, query.version ? query.version->name : "", library_.path().c_str());
    if (supplied) return Binding::to(dlgraft::address_of(*supplied));
  }
  if (!is_default_scope && !found && !is_bridged) return {};
  records_uses_ = is_default_scope;
  return look_up(query, true);
}

[[gnu::flatten]] Binding LiveBinder::bind_to(link::Definition definition, const elf::SymbolQuery& query) {
  const bool may_be_replaced = !library_.space().sees_host() && definition.object->is_shared();
  return bind_definition(may_be_replaced ? as_the_host_binds(definition, query) : definition, records_uses_);
}

Binding LiveBinder::bind_definition(link::Definition definition, bool records_use) {
  if (elf::binding_of(*definition.symbol) == elf::stb_gnu_unique) {
    definition = ElfLibrary::of(*definition.object).unique_definition(*definition.symbol);
    records_use = records_use || !definition.object->module.is_host();
  }
  ElfLibrary& provider = ElfLibrary::of(*definition.object);
  if (records_use && std::exchange(last_used_, &provider) != &provider) record_use(provider);

  Binding binding = Binding::to(definition);
  if (binding.kind == Binding::Kind::indirect && provider.is_host()) {
    // The host's code is running already, so there is no reason to put this off.
    binding = {Binding::Kind::address, arch::call_ifunc_resolver(Address(binding.value)).value, definition};
  }
  return binding;
}

void LiveBinder::record_use(ElfLibrary& provider) {
  if (moment_ != Moment::running) return library_.add_use(provider);
  has_lost_provider_ = !library_.claim(provider);
}

Address LiveBinder::address_of(link::Interposer interposer) {
  auto entry = interposer_for(interposer, library_);
  if (entry) return *entry;
  outcome_ = entry.take_failure();
  return {};
}

}  // namespace dlgraft::loader
