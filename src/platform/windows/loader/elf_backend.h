// ELF in a host that has no ELF loader and no C library for it. A plugin imports from the options, the resolver and
// other such plugins, and from nothing else.
#pragma once

#include "loader/backend.h"

namespace dlgraft::loader {

Backend* make_bare_elf_backend();

}  // namespace dlgraft::loader
