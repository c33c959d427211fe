// The scopes of a namespace: which libraries a symbol is sought in, and in what order. Reading them takes the loader's
// lock or a runtime::ReadSection, and changing them the lock.
#pragma once

#include "base/function_ref.h"
#include "link/scope.h"
#include "loader/registry.h"

namespace dlgraft::loader {

class MappedLibrary;

// ELF's tables in a Registry. A library removes its own entries when it is unregistered.
class GlobalTables final : public Attachment {
 public:
  // A place in the list of what RTLD_GLOBAL has added to the global scope. It must outlast the readers that can reach
  // it.
  struct Promotion : arena::Allocated {
    const link::Object* object;
    std::atomic<Promotion*> next{nullptr};
  };

  // Makes them if need be.
  static GlobalTables& of(Registry& registry);
  // In order, until `visit` returns true.
  static bool find_promoted(Registry& registry, FunctionRef<bool(const link::Object&)> visit);

  // Appends the object unless it is there. `owner` is given the new place; null stands for these tables.
  void promote(const link::Object& object, std::unique_ptr<Promotion>* owner);
  void remove(const Promotion& promotion) noexcept;

  // The one definition of each STB_GNU_UNIQUE symbol. The runtime's table_mutex guards it.
  using UniqueSymbols = arena::Map<arena::String, link::Definition>;
  UniqueSymbols unique_symbols;

 private:
  std::atomic<Promotion*> first_promoted_{nullptr};
  arena::Vector<std::unique_ptr<Promotion>> lasting_promotions_;
};

// What every library of a namespace sees: the host's global scope, or in a new namespace the C runtime alone, and then
// what has been promoted.
link::ObjectList global_scope_of(Namespace& space, bool run_code);
// Where a library's relocations are bound: the global scope, and the group of the library whose load brought it in.
// That group comes first under RTLD_DEEPBIND.
link::ObjectList scope_of(MappedLibrary& library);
link::ObjectList scope_of(MappedLibrary& library, link::Objects group);
// Where its lazy calls and its dlsym(RTLD_DEFAULT) are bound: itself under DT_SYMBOLIC, scope_of(), then the group of
// each library that has been opened since and depends on it.
link::ObjectList running_scope_of(MappedLibrary& library);

}  // namespace dlgraft::loader
