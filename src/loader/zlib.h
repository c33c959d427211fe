// The system's zlib, which dlgraft loads for itself when it first meets a deflated entry of an archive.
#pragma once

#include "loader/policy.h"
#include "zip/unpack.h"

namespace dlgraft::loader {

// Fills in State::zlib, for good. `policy` is that of the load which needs it, and an error starts with `need`.
[[gnu::cold]] Result<void> load_zlib(const Policy& policy, std::string_view need);

// Empty unless the build has linked zlib in.
zip::Zlib linked_zlib();

}  // namespace dlgraft::loader
