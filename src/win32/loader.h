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

}  // namespace dlgraft::win32
