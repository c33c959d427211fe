// MinGW's pseudo-relocations: places that refer to an import slot, and are to refer to what the slot holds. That is how
// data is imported without __declspec(dllimport). The DLL's own start-up code applies them.
#pragma once

#include <span>

#include "pe/imports.h"

namespace dlgraft::pe {

// An entry of the list, in its version 2.
struct PseudoRelocation {
  uint32_t slot;
  uint32_t place;
  uint32_t bits;

  size_t width() const { return bits / 8; }
  // `field` is what the place holds, and `distance` leads from the slot to the import. Nothing if that does not fit.
  std::optional<uint64_t> applied_to(uint64_t field, uint64_t distance) const;
};

struct ListedPseudoRelocation {
  LinkAddress entry;
  PseudoRelocation relocation;  // its slot is an import's, and its place lies in a section
};

// Those whose places are in executable sections. No directory leads to the list, so it is known by its header, and by
// entries that name import slots.
std::vector<ListedPseudoRelocation> find_pseudo_relocations_in_code(const Image& image,
                                                                    std::span<const ImportedDll> imports);

}  // namespace dlgraft::pe
