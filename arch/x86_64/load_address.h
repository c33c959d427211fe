// Pages are always 4K here, so whatever a linker writes can be mapped. Older linkers align segments to 2M, which
// costs address space only. The psABI promises GOT[0], and glibc found its own bias that way until 2.35.
#pragma once

#include "arch/load_address.h"

namespace dlgraft::arch {

inline constexpr LoadAddressRules x86_64_load_address{.smallest_page = 4096, .got_starts_with_dynamic = true};

}  // namespace dlgraft::arch
