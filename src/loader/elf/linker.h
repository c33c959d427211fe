#pragma once

#include "loader/elf/load.h"

namespace dlgraft::loader {

// Links all the libraries that the load has added, stopping short of their initialisers. Every check that can refuse
// one of them is made before the first IFUNC resolver runs.
Result<void> link_group(ElfLoad& load, MappedLibrary& root);

}  // namespace dlgraft::loader
