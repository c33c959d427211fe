#pragma once

#include "link/interposers.h"

namespace dlgraft::loader {

class MappedLibrary;

// The address of dlgraft's function, for the host to call. Neither overload needs a lock.
Address interposer_for(link::Interposer interposer);
// The address for `caller` to bind to. dlopen, dlsym and their like must know who is calling, and a tail call leaves no
// return address to tell, so each library gets its own stubs for them. The stubs go through any wrapper that the host
// has for the function. This fails if a stub cannot be made, since the library would then lose its run path, namespace
// and allow-list.
Result<Address> interposer_for(link::Interposer interposer, MappedLibrary& caller);

}  // namespace dlgraft::loader
