// What a transaction asks of the ELF backend. Library's virtual functions are the rest. All need the loader's lock.
#pragma once

#include "loader/transaction.h"

namespace dlgraft::loader {

// Maps the image and hands it to Transaction::adopt(), unless the host has that very file. The caller names the file in
// an error.
Result<Library*> map_elf(Transaction& transaction, const link::Source& source, const Provenance& provenance);
// Relocates and publishes the transaction's fresh libraries, all of whose dependencies have been found.
Result<void> link_elf(Transaction& transaction, Library& root);

// The host's copy, where the namespace can see it, or the one copy of a part of glibc. Null for any other name.
Result<Library*> find_shared_by_name(Transaction& transaction, std::string_view name);
// The host's libstdc++, if that is the name and nobody has named a folder that could hold another. This spares a load
// from memory the file system.
Result<Library*> find_cxx_runtime_without_files(Transaction& transaction, std::string_view name,
                                                const link::Requester* requester);
// Whose RPATH and RUNPATH apply when the request's caller asks for `name`.
Result<SharedRequester> requester_for(Transaction& transaction, std::string_view name);

// Adds a library and its dependencies to the namespace's global scope.
void promote(Library& root, Namespace& space, bool run_code);
// After a load has succeeded: keeps those libraries that ask never to be unloaded.
void keep_undeletable(std::span<Library* const> libraries) noexcept;
// Lets the system loader unload what the host opened itself, once no library here uses it.
void release_unused_host_libraries() noexcept;

}  // namespace dlgraft::loader
