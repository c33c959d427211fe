// Lookups in the system loader's modules that call no malloc. A preloaded malloc asks dlsym for the next one before
// it can serve a request, and dlgraft must itself get past its own dl_iterate_phdr to libc's.
#pragma once

#include <optional>

#include "base/units.h"

namespace dlgraft::preload {

// The first symbol of this name, and of this version unless that is null, in the modules after the one that holds
// `after`, or with zero in all. Its address is null if it is thread-local or absolute, which takes the loader.
std::optional<void*> find_early(const char* name, const char* version, Address after);

// Null if libc has no such function.
void* find_in_libc(const char* name);

}  // namespace dlgraft::preload
