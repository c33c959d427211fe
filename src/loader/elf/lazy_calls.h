// RTLD_LAZY. Every function that exists is bound at once; only a missing one gets a stub, which looks again when
// called.
#pragma once

#include "loader/elf/mapped_library.h"

namespace dlgraft::loader {

// For a symbol that a PLT slot names.
bool can_bind_lazily(const elf::Image& image, const elf::Symbol& symbol);
Result<Address> make_lazy_call(MappedLibrary& library, const elf::Symbol& symbol);

}  // namespace dlgraft::loader
