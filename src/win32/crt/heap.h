// Memory that a DLL releases with free.
#pragma once

#include <cstddef>

#include "win32/crt/text.h"

namespace dlgraft::win32::crt {

// Null, with errno set, if there is none.
void* allocate(size_t size);

template <typename Char>
Char* duplicate(Text<Char> text) {
  auto* copy = static_cast<Char*>(allocate((text.size() + 1) * sizeof(Char)));
  return copy == nullptr ? nullptr : copy_terminated(copy, text);
}

}  // namespace dlgraft::win32::crt
