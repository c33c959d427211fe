// How a DLL's sections, laid out for 4 KB pages, are protected on a machine whose pages may be larger.
#pragma once

#include <vector>

#include "os/memory.h"
#include "pe/headers.h"

namespace dlgraft::loader {

// ARM64 code finds its data by 4 KB page, so no image can be moved by less.
inline constexpr size_t windows_page_size = 4096;
// Windows puts every module at a multiple of this.
inline constexpr size_t allocation_granularity = size_t{64} << 10;

struct PageRun {
  uint64_t offset = 0;  // in the mapping, not the image
  uint64_t size = 0;
  os::Protection protection;
};

// How far into its first page the image is to start, so that code and writable data share no page.
size_t lead_in_for(const pe::Headers& headers, size_t page_size);

// Covers the whole mapping. Every page is readable, and has the rights of each section that touches it.
std::vector<PageRun> plan_pages(const pe::Headers& headers, size_t lead_in, size_t page_size);

// What of `change` lies beyond the plan's end is left out.
std::vector<PageRun> with_change(const std::vector<PageRun>& plan, const PageRun& change);

}  // namespace dlgraft::loader
