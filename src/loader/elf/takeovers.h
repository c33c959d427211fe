// The functions of the host that loaded code gets dlgraft's versions of, because the system's know nothing of it.
#pragma once

#include "elf/symbols.h"

namespace dlgraft::loader {

class MappedLibrary;
struct Takeover;

// Null for any other name.
const Takeover* find_takeover(const elf::SymbolQuery& query);
// The function, as `caller` is to see it: a tail call leaves no return address to tell who is calling, so each library
// gets entries of its own to those that must know. A null caller is the host. It needs the loader's lock.
Address takeover_for(const Takeover& takeover, MappedLibrary* caller);

// For prepared images. Null for a number that none has.
uint32_t number_of(const Takeover& takeover);
const Takeover* takeover_numbered(uint32_t number);

}  // namespace dlgraft::loader
