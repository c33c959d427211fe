#pragma once

#include "base/bytes.h"

namespace dlgraft {

// Memory that is fetched in order arrives some fifty times as fast as lines that are each waited for. Pages that have
// not been faulted in are passed over.
inline void prefetch(Bytes bytes) {
  constexpr size_t cache_line = 64;
#pragma GCC unroll 4
  for (size_t offset = 0; offset < bytes.size(); offset += cache_line) __builtin_prefetch(bytes.data() + offset, 0, 2);
}

}  // namespace dlgraft
