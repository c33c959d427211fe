// Base relocations. Each adds the distance that the image has moved to a 4- or 8-byte word.
#pragma once

#include "pe/image.h"

namespace dlgraft::pe {

struct Relocation {
  LinkAddress place;    // all of the word lies inside the image
  RelocationType type;  // never padding

  size_t width() const { return type == RelocationType::dir64 ? 8 : 4; }
  // "IMAGE_REL_BASED_DIR64"
  const char* type_name() const {
    return type == RelocationType::dir64 ? "IMAGE_REL_BASED_DIR64" : "IMAGE_REL_BASED_HIGHLOW";
  }
  // The word's new value, in an image that lies `bias` bytes from its linked base.
  uint64_t applied_to(uint64_t word, uint64_t bias) const {
    return type == RelocationType::dir64 ? word + bias : static_cast<uint32_t>(word + bias);
  }
};

// Calls visit(Relocation) for each, in the file's order, until one proves damaged.
template <typename Visit>
Result<void> for_each_relocation(const Image& image, Visit visit) {
  DLGRAFT_TRY_ASSIGN(Bytes rest, image.directory(Directory::base_relocations, "base relocation"));
  const uint32_t image_size = image.headers().image_size;
  const DataDirectory table = image.headers().directory(Directory::base_relocations);
  while (const auto block = rest.read<RelocationBlock>(0)) {
    if (block->size == 0) break;
    if (block->size < sizeof(RelocationBlock) || block->size > rest.size()) {
      return bad_image("the block of base relocations for ", Hex{block->page}, " has the impossible size ",
                       block->size);
    }
    const Bytes entries = *rest.slice(sizeof(RelocationBlock), block->size - sizeof(RelocationBlock));
    for (size_t offset = 0; const auto entry = entries.read<uint16_t>(offset); offset += sizeof(uint16_t)) {
      const Relocation relocation{LinkAddress(block->page) + (*entry & 0xfffU),
                                  static_cast<RelocationType>(*entry >> 12)};
      if (relocation.type == RelocationType::padding) continue;
      if (relocation.type != RelocationType::dir64 && relocation.type != RelocationType::high_low) {
        return bad_image("the base relocation at ", Hex{relocation.place.value}, " has type ", *entry >> 12,
                         ", which 64-bit images do not use");
      }
      if (!fits(relocation.place.value, relocation.width(), image_size)) {
        return bad_image("the base relocation at ", Hex{relocation.place.value}, " lies outside the image");
      }
      // The rest of the table would then depend on where the image lies.
      if (relocation.place.value + relocation.width() - 1 - table.address < table.size + relocation.width() - 1) {
        return bad_image("the base relocation at ", Hex{relocation.place.value}, " lies in its own table");
      }
      visit(relocation);
    }
    rest = rest.from(block->size);
  }
  return {};
}

}  // namespace dlgraft::pe
