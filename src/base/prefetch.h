#pragma once

#include "base/bytes.h"

namespace dlgraft {

// Memory that is fetched in order arrives many times as fast as lines that are each waited for. These are plain reads,
// since a CPU drops prefetch instructions when it is busy, and they fault no page in.
// The range may span the gaps that AddressSanitizer puts between constants.
__attribute__((no_sanitize("address"))) inline void prefetch(Bytes bytes) {
  constexpr size_t cache_line = 64;
#pragma GCC unroll 4
  for (size_t offset = 0; offset < bytes.size(); offset += cache_line) {
    static_cast<void>(*reinterpret_cast<const volatile char*>(bytes.data() + offset));
  }
}

}  // namespace dlgraft
