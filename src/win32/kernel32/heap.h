#pragma once

#include <cstddef>

namespace dlgraft::win32 {

// A block that LocalFree takes. Null, with the last error set, if there is no memory.
void* allocate_local(size_t size, bool zeroed);

}  // namespace dlgraft::win32
