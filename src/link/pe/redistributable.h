// Microsoft's redistributable C++ runtime, which a DLL takes from the user's own files.
//
// The files share state with their own vcruntime140.dll, in a layout that is private. So they, and each DLL that
// imports from them, get that file too. Any other DLL gets the built-in one. The order of loads has no say in it.
#pragma once

#include "link/pe/image.h"

namespace dlgraft::link {

bool is_vcruntime(std::string_view dll);
// Whether the DLL is one of the files that share state with vcruntime140, such as msvcp140. It goes by the name in the
// export table, since packagers rename the files.
bool is_cxx_runtime(const DllImage& dll);
// Whether the DLL imports __CxxFrameHandler4 from vcruntime140.dll. The built-in one lacks that function.
bool imports_frame_handler_4(const DllImage& dll);

// If the missing DLL is part of the redistributable, adds to the error which files to copy, and where.
Error with_advice_on_runtime(Error error, std::string_view missing, const DllImage& importer);

}  // namespace dlgraft::link
