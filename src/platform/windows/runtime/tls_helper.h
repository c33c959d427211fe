// Implicit TLS, for which Windows has no documented call. It does give an index, and a block in every thread, to each
// DLL that it loads. So it is given a helper: a DLL with no code and no imports, which has only the TLS template.
#pragma once

#include "windows/runtime.h"

namespace dlgraft::windows {

Result<std::unique_ptr<TlsIndex>> load_tls_helper(const TlsTemplate& contents);

}  // namespace dlgraft::windows
