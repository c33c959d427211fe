#pragma once

#include "loader/elf/load.h"

namespace dlgraft::loader {

// Links all that the load has added, up to the initialisers. All that can be refused is, for the whole group, before an
// IFUNC resolver of it runs.
Result<void> link_group(ElfLoad& load, MappedLibrary& root);

}  // namespace dlgraft::loader
