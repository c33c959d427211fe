#pragma once

#include "link/interposers.h"

namespace dlgraft::loader {

class MappedLibrary;

// dlgraft's function itself, as the host gets it. Neither of these needs a lock.
Address interposer_for(link::Interposer interposer);
// The same as `caller` is to see it: a tail call leaves no return address to tell who is calling, so each library gets
// entries of its own to those that must know. Those lead through the host's wrappers. Without its entry a library would
// lose its run path, namespace and allow-list, so this fails if one cannot be made.
Result<Address> interposer_for(link::Interposer interposer, MappedLibrary& caller);

}  // namespace dlgraft::loader
