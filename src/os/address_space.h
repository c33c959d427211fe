// What loaded code may do with memory beyond os/memory.h: share it, lock it, and ask what lies at an address.
#pragma once

#include <optional>

#include "os/memory.h"

namespace dlgraft::os {

// Writes reach the file, and every other mapping of it.
Result<void> map_shared_over(MemoryRange range, const File& file, FileOffset offset, Protection protection);
// Starts writing a shared mapping's changes to its file.
Result<void> flush_mapping(MemoryRange range);
// The pages' contents are no longer needed.
Result<void> discard_contents(MemoryRange range);
Result<void> lock_in_memory(MemoryRange range);
Result<void> unlock_from_memory(MemoryRange range);

// A run of pages that are alike, or a gap between two such.
struct Region {
  Address start;
  Address end;
  bool mapped = false;
  bool file_backed = false;
  Protection protection = {};
};
// Nothing where /proc is out of reach.
std::optional<Region> region_around(Address address);

// Makes every running thread of the process pass a memory barrier.
void barrier_in_all_threads();

}  // namespace dlgraft::os
