// Writing a prepared image, which `dlgraft prepare` does in its own process or, through this library, in a host.
#pragma once

#include <dlgraft/dlgraft.h>

#include "base/function_ref.h"
#include "base/result.h"

namespace dlgraft::preload {

// `load_once` loads the library with a cache and without running its code, and frees it again. The first load writes
// the image, and the second shows that it works.
inline Result<void> prepare_by_loading(std::string_view name, FunctionRef<Result<dlgraft_origin>()> load_once) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    DLGRAFT_TRY_ASSIGN(const dlgraft_origin origin, load_once());
    if (origin == DLGRAFT_ORIGIN_PREPARED || origin == DLGRAFT_ORIGIN_HOST) return {};
  }
  return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{name}, ": it cannot be prepared; DLGRAFT_DEBUG=libs tells why");
}

}  // namespace dlgraft::preload
