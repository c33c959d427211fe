// In a host that is not under `dlgraft run`, a wrapper of dlopen or dlsym passes each call on to the system loader,
// which must never get one of loaded code's. So the wrapper's module is given a relay in place of each pointer that it
// has to the system's functions. A relay sends loaded code's calls, and any call with one of dlgraft's handles, to
// dlgraft. It jumps to the system's function with all others, so that those keep their caller.
//
// A wrapper may keep its pointer out of reach, as on the heap. So it gets no call that could do harm until its way is
// known to lead to a relay, and is passed by if that does not.
#pragma once

#include "link/interposers.h"

namespace dlgraft::loader::dl {

// For a load that binds one of the dlopen family. The first call needs the loader's lock.
Result<void> install_relays();
// Whether calls of this function are for its wrapper. These need no lock.
bool is_relayed(link::Interposer function);

// For a wrapper of dlsym or dlvsym. Unless its way is known, it is first asked for a symbol of the C library.
bool lookups_reach_relay(link::Interposer function, Address wrapper);
// Calls a wrapper of dlopen. Until its way is known, the mode has a bit for which the system loader would refuse it.
void* open_through_relay(Address wrapper, Address caller, const char* file, int mode);

}  // namespace dlgraft::loader::dl
