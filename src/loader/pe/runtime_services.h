#pragma once

namespace dlgraft::loader {

// Gives the Windows runtime its way to the loader. Doing so again is harmless.
void serve_windows_runtime();

}  // namespace dlgraft::loader
