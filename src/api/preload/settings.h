#pragma once

namespace dlgraft::preload {

// Reads the environment, the first time that it is called.
void apply_settings();

}  // namespace dlgraft::preload
