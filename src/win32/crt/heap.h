// Memory that a DLL releases with free.
#pragma once

#include <cstddef>

#include "base/function_ref.h"
#include "win32/crt/text.h"

namespace dlgraft::win32::crt {

// Null, with errno set, if there is none.
void* allocate(size_t size);

// A block that this thread frees in `first` stays as it is until `second` has returned. MinGW's runtime needs this: a
// TLS callback frees its thread-local variables, and then destructors use them. Windows' heap happens to let that pass.
void with_frees_put_off(FunctionRef<void()> first, FunctionRef<void()> second);

template <typename Char>
Char* duplicate(Text<Char> text) {
  auto* copy = static_cast<Char*>(allocate((text.size() + 1) * sizeof(Char)));
  return copy == nullptr ? nullptr : copy_terminated(copy, text);
}

}  // namespace dlgraft::win32::crt
