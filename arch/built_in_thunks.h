// How many thunks are part of the library's own code. A macro, because entry.S lays them out.
#pragma once

#define DLGRAFT_BUILT_IN_THUNKS 32
