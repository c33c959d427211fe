// From an address to the loaded image that holds it. Reading takes no lock, so it serves unwinders and signal handlers.
#pragma once

#include "base/units.h"

namespace dlgraft::runtime {

struct ImageEntry;

// Changes must not overlap in time. The range is whole pages; if adding throws, remove it all the same.
void add_to_address_map(Address start, Address end, const ImageEntry& image);
void remove_from_address_map(Address start, Address end) noexcept;

const ImageEntry* image_at(Address address) noexcept;

}  // namespace dlgraft::runtime
