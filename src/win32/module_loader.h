// How kernel32's module functions learn which DLL has called them.
#pragma once

#include "win32/export_table.h"
#include "win32/loader.h"

namespace dlgraft::win32 {

// For these functions each DLL is given a thunk of its own, which leaves its ModuleLoader here.
bool needs_calling_dll(const ExportRecord& function);
extern "C" constinit thread_local ModuleLoader* win32_calling_dll;

}  // namespace dlgraft::win32
