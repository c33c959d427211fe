// The loader, which installs itself before any code of a DLL runs.
#pragma once

#include "win32/types.h"
#include "windows/loader.h"

namespace dlgraft::win32 {

using windows::Hold;
using windows::Loader;
using windows::ModuleLoader;
using windows::ModuleView;

void install_loader(Loader& loader);
bool has_loader();
Loader& loader();

// Tells the DLL that holds a callback from any that comes to lie there later. Zero if no DLL holds it.
uint64_t serial_of_dll_at(Address code);

}  // namespace dlgraft::win32
