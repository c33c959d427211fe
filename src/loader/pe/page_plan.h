// How a DLL's sections, laid out for 4 KB pages, are protected on a machine whose pages may be larger.
#pragma once

#include <vector>

#include "os/memory.h"
#include "pe/headers.h"

namespace dlgraft::loader {

struct PageRun {
  uint64_t offset = 0;  // in the mapping, not the image
  uint64_t size = 0;
  os::Protection protection;
};

// How far into its first page the image is to start, so that code and writable data share no page.
size_t lead_in_for(const pe::Headers& headers, size_t page_size);

// Covers the whole mapping. Every page is readable, and has the rights of each section that touches it.
std::vector<PageRun> plan_pages(const pe::Headers& headers, size_t lead_in, size_t page_size);

}  // namespace dlgraft::loader
