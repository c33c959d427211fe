#pragma once

namespace dlgraft::test {

// For each module loaded since `skip_loaded_modules()`, prints what its relocations point at, as module and offset:
// one line with a digest, or with `is_verbose` a line for each.
void skip_loaded_modules();
void print_relocation_targets(bool is_dlgraft, bool is_verbose);

}  // namespace dlgraft::test
