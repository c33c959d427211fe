// link/pe/binder.h, for DLLs in this process.
#pragma once

#include "loader/pe/dll.h"

namespace dlgraft::loader {

// For a DLL that the transaction has added: finds its dependencies, and notes in it what each import is to be.
Result<void> bind_imports(Dll& importer, Transaction& transaction);

// These two are for a running DLL, and need no lock. The address is null if there is no such export.
// An export of `dll`, through any forwarders, which may load the DLLs that they name.
Result<Target> find_export(Dll& dll, const pe::SymbolName& symbol);
// What `asker` gets when it looks into a part of Windows.
Target find_system_export(Dll& asker, std::string_view dll, link::SystemDlls::Family family,
                          const pe::SymbolName& symbol);

// What Windows itself has, whatever the options say, for the host to call. `asker` may be null.
Result<void*> find_windows_function(std::string_view dll, const pe::SymbolName& symbol, Dll* asker);

}  // namespace dlgraft::loader
