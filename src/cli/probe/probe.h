// Makes the first loads of a process, and writes what they cost to descriptor 3, each record ending in a zero byte.
// Before the loads it does nothing that would warm either loader. It needs no C++ runtime, so any host can take it.
#pragma once

namespace dlgraft::probe {

// The words are LOADER LIBRARY DETAILED FUNCTION CACHE, and then any of these pairs:
//   also LIBRARY     loads a further library in the timed span
//   global LIBRARY   loads one into the global scope, before the timed span
//   namespace new    loads all into a new namespace
//   copies memfd     maps the images that dlgraft has to copy from a memfd
// It returns only for bad usage.
int run(int count, char** words);

}  // namespace dlgraft::probe
