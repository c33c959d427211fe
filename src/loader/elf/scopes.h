// The scopes of a namespace: which libraries a symbol is sought in, and in what order. All of it needs the loader's
// lock.
#pragma once

#include "link/scope.h"
#include "loader/registry.h"

namespace dlgraft::loader {

class MappedLibrary;

// ELF's tables in a Registry. A library removes its own entries when it is unregistered.
struct GlobalTables final : Attachment {
  // Makes them if need be.
  static GlobalTables& of(Registry& registry);

  link::ObjectList promoted;  // what RTLD_GLOBAL has added to the global scope
  using UniqueSymbols = arena::Map<arena::String, link::Definition>;
  UniqueSymbols unique_symbols;  // the one definition of each STB_GNU_UNIQUE symbol
};

// What every library of a namespace sees: the host's global scope, or in a new namespace the C runtime alone, and then
// what has been promoted.
link::ObjectList global_scope_of(Namespace& space, bool run_code);
// Where a library's relocations are bound: the global scope, and the group of the library whose load brought it in.
// That group comes first under RTLD_DEEPBIND.
link::ObjectList scope_of(MappedLibrary& library);
// Where its lazy calls and its dlsym(RTLD_DEFAULT) are bound: scope_of(), then the group of each library that has been
// opened since and depends on it.
link::ObjectList running_scope_of(MappedLibrary& library);

}  // namespace dlgraft::loader
