// Makes the first loads of a process, and writes what they cost to descriptor 3, each record ending in a zero byte.
// Before the loads it does nothing that would warm either loader. It needs no C++ runtime, so any host can take it.
#pragma once

namespace dlgraft::probe {

// The words are LOADER LIBRARY DETAILED FUNCTION CACHE, and then any of these pairs:
//   also LIBRARY     loads a further library in the timed span
//   global LIBRARY   loads one into the global scope, before the timed span
//   namespace new    loads all into a new namespace
//   OPTION VALUE     sets the command's option of that name for dlgraft's loads: provide, need or allow; or bridge,
//                    memfd or log-missing, whose value is ignored
// It returns only for bad usage.
int run(int count, char** words);

}  // namespace dlgraft::probe
