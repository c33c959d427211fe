// Lookups in the system loader's modules that allocate nothing. A preloaded malloc asks dlsym for the next one before
// it can serve a request, and dlgraft must itself get past its own dl_iterate_phdr to glibc's.
#pragma once

#include <link.h>

#include "base/units.h"

namespace dlgraft::preload {

int system_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* context);

// The first function or variable of this name, in the modules after the one that holds `after`, or with zero in all.
// Null if there is none.
void* find_early(const char* name, Address after);

}  // namespace dlgraft::preload
