// What a transaction asks of the PE backend. Library's virtual functions are the rest.
#pragma once

#include "loader/transaction.h"

namespace dlgraft::loader {

// Maps the image and hands it to Transaction::adopt(). The caller names the file in an error.
Result<Library*> map_pe(Transaction& transaction, const link::Source& source, const Provenance& provenance);
// Binds and publishes the transaction's fresh libraries, all of whose dependencies have been found. It runs no code.
Result<void> link_pe(Transaction& transaction, Library& root);
// For a name that ELF's rules did not find. Null if these do not either.
Result<Library*> find_dll_by_windows_rules(Transaction& transaction, std::string_view name);

}  // namespace dlgraft::loader
