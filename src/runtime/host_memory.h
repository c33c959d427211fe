// Writing into the host's own modules: an unwinder's GOT, the initial data of a static TLS area, or an array of
// finalisers. These usually lie in RELRO, which the system loader has sealed.
#pragma once

#include "base/function_ref.h"
#include "link/scope.h"

namespace dlgraft::runtime {

// Unseals the range for the length of `write`. Calls must not overlap in time.
Result<void> with_write_access(const link::Object& module, Address start, size_t size, FunctionRef<void()> write);

}  // namespace dlgraft::runtime
