// The imports that make a DLL useless here, so that it is better refused at once than at some later call.
#pragma once

#include <string_view>

namespace dlgraft::win32 {

// Each gives the reason and the remedy, or null if there is no objection.
// For an imported DLL, whether or not a copy is at hand.
const char* why_dll_is_unsupported(std::string_view dll);
// For an import that nothing provides.
const char* why_import_is_unsupported(std::string_view name);

}  // namespace dlgraft::win32
