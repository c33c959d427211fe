// The DLLs that Windows itself loads. These functions may be called with the loader's lock, and then lend it.
#pragma once

#include "pe/imports.h"
#include "platform/windows/system.h"

namespace dlgraft::windows {

// A part of Windows or of its C and C++ runtimes, which then stays loaded. Null for any other name, and for one that
// this system lacks.
HMODULE shared_module(std::string_view name);
// Whether that name is one that shared_module() would ask Windows for.
bool is_shared_name(std::string_view name);

// Null if it has no such export.
void* export_of(HMODULE module, const pe::SymbolName& symbol);
// Empty for an export that has only an ordinal.
std::string_view name_of_ordinal(HMODULE module, uint32_t ordinal);
const IMAGE_OPTIONAL_HEADER64& optional_header_of(HMODULE module);

}  // namespace dlgraft::windows
