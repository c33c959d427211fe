#pragma once

#include "link/interposers.h"

namespace dlgraft::loader {

class MappedLibrary;

// dlgraft's function, as `caller` is to see it: a tail call leaves no return address to tell who is calling, so each
// library gets entries of its own to those that must know. Those lead through the host's wrappers. A null caller
// is the host, and gets the function itself. It needs no lock.
Address interposer_for(link::Interposer interposer, MappedLibrary* caller = nullptr);

}  // namespace dlgraft::loader
