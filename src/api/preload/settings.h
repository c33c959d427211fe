#pragma once

namespace dlgraft::preload {

// Reads the environment, the first time that it is called.
void apply_settings();

// True until this library's initialiser has run, or something has been opened.
bool is_starting();

}  // namespace dlgraft::preload
