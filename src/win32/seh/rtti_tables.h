// What MSVC's virtual tables say of their classes. Positions are RVAs.
#pragma once

#include "win32/seh/msvc_exception.h"

namespace dlgraft::win32::seh {

// The word before a virtual table points at one.
struct ObjectLocator {
  static constexpr uint32_t with_rvas = 1;

  uint32_t signature;
  uint32_t offset;               // of the pointer to this table, in the complete object
  uint32_t displacement_offset;  // if not zero, a correction to `offset` stands this far before that pointer
  uint32_t type;
  uint32_t hierarchy;
  uint32_t self;
};

struct Hierarchy {
  uint32_t signature;
  uint32_t flags;
  uint32_t count;
  uint32_t classes;  // RVAs: the class itself, then each base followed by its own bases
};

struct ClassEntry {
  static constexpr uint32_t not_public = 0x01;
  static constexpr uint32_t has_hierarchy = 0x40;

  uint32_t type;
  uint32_t base_count;  // direct and indirect
  BasePath path;
  uint32_t flags;
  uint32_t hierarchy;
};

}  // namespace dlgraft::win32::seh
