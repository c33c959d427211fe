#pragma once

#include "base/bytes.h"

namespace dlgraft {

// Brings a range into the cache, in order, which is many times as fast as waiting for each line when it is needed. It
// uses plain reads, because prefetch instructions fault no page in, and a busy CPU drops them.
// The range may span the gaps that AddressSanitizer puts between constants.
__attribute__((no_sanitize("address"))) inline void prefetch(Bytes bytes) {
  constexpr size_t cache_line = 64;
#pragma GCC unroll 4
  for (size_t offset = 0; offset < bytes.size(); offset += cache_line) {
    static_cast<void>(*reinterpret_cast<const volatile char*>(bytes.data() + offset));
  }
}

}  // namespace dlgraft
