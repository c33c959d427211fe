#pragma once

#include <algorithm>

#include "base/bytes.h"

namespace dlgraft {

// Memory that is fetched in order arrives some fifty times as fast as lines that are each waited for.
// The range may span the gaps that AddressSanitizer puts between constants.
__attribute__((no_sanitize("address"))) inline void prefetch(Bytes bytes) {
  constexpr size_t cache_line = 64;
  constexpr size_t smallest_page = 4096;
  for (size_t offset = 0; offset < bytes.size();) {
    // A prefetch does not fault its page in.
    static_cast<void>(*reinterpret_cast<const volatile char*>(bytes.data() + offset));
    const size_t page_end =
        std::min(bytes.size(), offset + smallest_page - address_of(bytes.data() + offset).value % smallest_page);
    for (size_t line = offset; line < page_end; line += cache_line) __builtin_prefetch(bytes.data() + line, 0, 2);
    offset = page_end;
  }
}

}  // namespace dlgraft
