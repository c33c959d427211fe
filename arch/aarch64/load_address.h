// The kernel picks 4K, 16K or 64K pages, so linkers align segments to 64K; an image aligned to less than the running
// page size is copied in. lld leaves GOT[0] empty here, which is why the bias comes from the program headers.
#pragma once

#include "arch/load_address.h"

namespace dlgraft::arch {

inline constexpr LoadAddressRules aarch64_load_address{.smallest_page = 4096, .got_starts_with_dynamic = false};

}  // namespace dlgraft::arch
