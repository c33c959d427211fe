// Libraries of the system that dlgraft loads for its own use, when it first needs them: zlib and libffi.
#pragma once

#include "loader/library.h"

namespace dlgraft::loader {

// The library stays for good. `asker` is the policy of the load that needs it, whose limits on files it respects. Call
// it under the loader's lock.
[[gnu::cold]] Result<Library*> load_support_library(std::string_view soname, const Policy& asker);

}  // namespace dlgraft::loader
