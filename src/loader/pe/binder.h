// Deciding what a DLL's imports and forwarders stand for.
#pragma once

#include "loader/pe/dll.h"

namespace dlgraft::loader {

// Gives the DLL that a forwarder of `forwarding` names.
using ForwardedDll = FunctionRef<Result<Dll*>(Dll& forwarding, const std::string& name)>;

// An export of `dll`, through any forwarders. Its address is null if there is none.
Result<Target> follow_export(Dll& dll, pe::SymbolName symbol, ForwardedDll forwarded_dll);

// What `asker` gets when it looks into a part of Windows while it runs. The address is null if it gets nothing.
Target find_system_symbol(Dll& asker, std::string_view dll, win32::Provider provider, const pe::SymbolName& symbol);

bool imports_bind_alike(std::span<const pe::ImportedDll> imports, const Policy& one, const Policy& other);

// Finds a fresh DLL's dependencies, and notes in it what each import is to be. A forwarder can bring in a further
// dependency, which is why the two go together.
class ImportBinder {
 public:
  ImportBinder(Dll& importer, Transaction& transaction) : importer_(importer), transaction_(transaction) {}

  Result<void> bind();

 private:
  Result<void> bind_all_from(const pe::ImportedDll& dll);
  Result<void> bind_to_runtime(const pe::ImportedDll& dll, win32::Provider provider, const pe::Import& import);
  Result<void> bind_to_dll(const pe::ImportedDll& dll, Dll& exporter, const pe::Import& import);
  Result<void> bind_to_nothing(const pe::ImportedDll& dll, const pe::Import& import);
  void note(const pe::Import& import, void* address, std::string_view source);
  Result<Dll*> depend_on(std::string_view name, const Dll& asker);

  Dll& importer_;
  Transaction& transaction_;
};

}  // namespace dlgraft::loader
