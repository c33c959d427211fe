#include "loader/dl/dl.h"
#include "loader/dl/handles.h"
#include "loader/elf/backend.h"
#include "loader/elf/binder.h"
#include "loader/elf/interposers.h"
#include "loader/state.h"

namespace dlgraft::loader::dl {
namespace {

// Short and cheap, since programs probe for symbols that they can do without.
Error undefined(const Library* asked, const elf::SymbolQuery& query) {
  Error error = fail(DLGRAFT_ERROR_SYMBOL_NOT_FOUND, "undefined symbol: ", Untrusted{query.name});
  if (query.version != nullptr) append(error.message, ", version ", Untrusted{query.version->name});
  return asked != nullptr && !asked->path().empty() ? std::move(error).about(asked->path()) : error;
}

link::ObjectList after(const link::Object& caller, link::Objects scope) {
  const auto place = std::ranges::find(scope, &caller);
  return {place == scope.end() ? scope.end() : place + 1, scope.end()};
}

// `caller` is null for code that is in no ELF module.
Result<link::ObjectList> scope_for(void* handle, ElfLibrary* caller) {
  MappedLibrary* const mapped = MappedLibrary::from(caller);
  const auto global = [&] {
    return global_scope_of(mapped ? mapped->space() : namespaces().the_default(), !mapped || mapped->runs_code());
  };
  const bool is_local = caller != nullptr && !mapped && !static_cast<HostLibrary*>(caller)->is_initial();
  if (is_local) caller->prepare_for_lookups();
  if (elf::is_rtld_default(handle)) {
    if (mapped) return running_scope_of(*mapped);
    link::ObjectList scope = global();
    if (is_local) scope.insert(scope.end(), caller->group().begin(), caller->group().end());
    return scope;
  }
  if (elf::is_rtld_next(handle)) {
    if (caller == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "RTLD_NEXT used in code not dynamically loaded");
    if (!mapped) return after(*caller, is_local ? caller->group() : global());
    mapped->root().prepare_for_lookups();
    return after(*caller, mapped->root().group());
  }
  DLGRAFT_TRY_ASSIGN(Library* const library, library_of(handle));
  if (library == &known_host().program()) return global();
  library->prepare_for_lookups();
  const link::Objects group = ElfLibrary::from(library)->group();
  return link::ObjectList(group.begin(), group.end());
}

// For a caller that dlgraft did not load, which has no policy.
link::Binding resolve_for_host(link::Objects scope, const elf::SymbolQuery& query, void* handle) {
  const link::Definition found = link::find_in(scope, query);
  if (!found) return {};
  ElfLibrary& provider = ElfLibrary::of(*found.object);
  // A wrapper that asks for the next dlopen must get one that its own handles work with.
  const auto interposer = provider.is_shared() ? link::find_interposer(query) : std::nullopt;
  if (interposer && query.name.starts_with("dl")) return link::Binding::to(interposer_for(*interposer, nullptr));
  // As with glibc, the provider stays: the host is now bound to it, and the host never goes.
  if (elf::is_rtld_default(handle) && !provider.is_host()) provider.keep();
  return link::Binding::to(found);
}

Result<void*> look_up(Address caller_address, void* handle, const char* name, const char* version) {
  if (name == nullptr) return fail(DLGRAFT_ERROR_INVALID_ARGUMENT, "the symbol's name is null");
  const elf::NameQuery query(name, version);
  Library* const asked = own_library_of(handle);
  std::optional<void*> value;
  if (ElfLibrary* elf = ElfLibrary::from(asked); elf == nullptr && asked != nullptr) {
    value = asked->find_symbol(name, version);
    return value ? Result<void*>(*value) : undefined(asked, *query);
  } else if (MappedLibrary::from(elf) != nullptr && elf->has_group()) {
    // No rule concerns what a library finds outside the host, so that takes no lock.
    const link::Definition found = link::find_in(elf->group(), *query);
    if (!found) return undefined(asked, *query);
    if (ElfLibrary& provider = ElfLibrary::of(*found.object); !provider.is_shared()) {
      value = provider.value_of(*found.symbol);
      return value ? Result<void*>(*value) : asked->lookup_error(name, version);
    }
  }
  const LoaderLock lock;
  DLGRAFT_TRY_ASSIGN(Library* const caller, module_at(caller_address));
  DLGRAFT_TRY_ASSIGN(auto objects, scope_for(handle, ElfLibrary::from(caller)));
  const link::Scope scope(std::move(objects), 0);
  MappedLibrary* const mapped = MappedLibrary::from(caller);
  const bool is_default = elf::is_rtld_default(handle) || asked == &known_host().program();
  const link::Binding binding = mapped ? LiveBinder(*mapped, scope).resolve_name(*query, is_default)
                                       : resolve_for_host(scope.objects(), *query, handle);
  if (binding.kind == link::Binding::Kind::address && (mapped || !binding.definition))
    return pointer_to(Address(binding.value));
  if (binding.definition) value = ElfLibrary::of(*binding.definition.object).value_of(*binding.definition.symbol);
  return value ? Result<void*>(*value) : undefined(asked != nullptr ? asked : caller, *query);
}

}  // namespace

void* symbol(Address caller, void* handle, const char* name) { return versioned_symbol(caller, handle, name, nullptr); }

void* versioned_symbol(Address caller, void* handle, const char* name, const char* version) {
  return reporting<void*>(nullptr, [&] { return look_up(caller, handle, name, version); });
}

}  // namespace dlgraft::loader::dl
