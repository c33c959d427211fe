// The entries of a relocated image's arrays of initialisers and finalisers.
#pragma once

#include "elf/image.h"

namespace dlgraft::link {

// Linkers leave these as padding.
inline bool is_placeholder(uint64_t routine) { return routine == 0 || routine == UINT64_MAX; }

// `is_code(Address)` answers for every image that an entry could be bound to.
template <typename IsCode>
Result<void> check_routines(const elf::Dynamic& dynamic, const IsCode& is_code) {
  for (const elf::Routines* routines : {&dynamic.initializers, &dynamic.finalizers}) {
    for (const uint64_t routine : routines->array) {
      if (is_placeholder(routine) || is_code(Address(routine))) continue;
      return bad_image("one of its initialisers or finalisers is not in executable code");
    }
  }
  return {};
}

}  // namespace dlgraft::link
