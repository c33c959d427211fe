// Function pointers that a module of the host's keeps in its own variables.
#pragma once

#include "link/scope.h"

namespace dlgraft::runtime {

// Replaces each word that holds `function`, and says whether there was any. It goes through the first 16 MiB of each
// writable segment after RELRO, apart from pages that the host has protected. It needs no lock.
bool replace_pointers(const link::Object& module, Address function, Address replacement);

}  // namespace dlgraft::runtime
