#pragma once

#include "link/interposers.h"

namespace dlgraft::loader {

class MappedLibrary;

// dlgraft's function, as `caller` is to see it: a tail call leaves no return address to tell who is calling, so each
// library gets entries of its own to those that must know. A null caller is the host; any other needs the loader's
// lock.
Address interposer_for(link::Interposer interposer, MappedLibrary* caller);

}  // namespace dlgraft::loader
