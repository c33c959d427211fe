// KUSER_SHARED_DATA: a page that Windows keeps at one address in every process, and that code reads without a call.
#pragma once

#include "pe/image.h"

namespace dlgraft::pe {

inline constexpr uint32_t shared_data_address = 0x7ffe0000;
// The offsets of its clocks, each a KSYSTEM_TIME of 12 bytes.
inline constexpr uint32_t interrupt_time_offset = 0x8, system_time_offset = 0x14, tick_count_offset = 0x320;

// By the mark that `go version` seeks.
bool is_built_by_go(const Image& image);
// Whether it is Go's, or has an instruction with the address of a clock or of the page. Only code of up to 256 KiB is
// searched for that: more would add a fifth to the time of a large load.
bool reads_shared_clocks(const Image& image);

}  // namespace dlgraft::pe
