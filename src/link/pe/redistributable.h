// Microsoft's redistributable C++ runtime, which a DLL takes from the user's own files.
//
// The files share state with their own vcruntime140.dll, in a layout that is private. So they, and each DLL that
// imports from them, get that file too. Any other DLL gets the built-in one. The order of loads has no say in it.
#pragma once

#include "link/pe/image.h"

namespace dlgraft::link {

bool is_vcruntime(std::string_view dll);
// By the name that it was linked under, since packagers rename these files.
bool is_cxx_runtime(const DllImage& dll);
// Whether it imports from vcruntime140.dll what only Microsoft's has.
bool imports_frame_handler_4(const DllImage& dll);

// Adds to the error for a DLL that was not found, if that is one of the files, which they are and where they go.
Error with_advice_on_runtime(Error error, std::string_view missing, const DllImage& importer);

}  // namespace dlgraft::link
