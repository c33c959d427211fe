// What LoadLibrary and its kin have in common in every Windows runtime.
#pragma once

#include "base/function_ref.h"
#include "windows/loader.h"

namespace dlgraft::windows {

// For GetLastError.
uint32_t error_of_load(dlgraft_status status);

// The work of ResolveDelayLoadedAPI, for a DLL that the loader has. `load` and `find` give null if they fail.
Result<void*> bind_delay_import(Loader& loader, ModuleHandle importer, const void* descriptor, void** slot,
                                FunctionRef<ModuleHandle(std::string_view dll)> load,
                                FunctionRef<void*(ModuleHandle, const pe::SymbolName&)> find);

}  // namespace dlgraft::windows
