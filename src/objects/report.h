// The numbers of one relocation, as the link works them out and as a report shows them. Everything else that a report
// needs is in the Link: its members and their sections, its relocations, slots and stubs.
#pragma once

#include "objects/model.h"

namespace dlgraft::objects {

struct Working {
  // The operand without its addend: S, L, Z, GOT, an offset into TLS, or a slot's address.
  uint64_t base = 0;
  int64_t addend = 0;   // zero where the slot has it already
  uint64_t origin = 0;  // as the type names it, and already rounded down if that is a page
  uint64_t value = 0;   // X
};

// `memory` is where link address zero of the relocated image lies. It is read only for the slot of a deferred
// relocation. Not for Timing::never, nor for an import under Timing::loader, which only the loader's binding tells.
Working work_out(const Link& link, const Relocation& relocation, arch::Bias bias, const std::byte* memory);

// Whether work_out() reads the relocation's slot.
inline bool reads_slot(const Relocation& relocation) {
  return relocation.slot != no_index && !arch::is_slot(relocation.type->operand);
}

// As readelf spells it.
inline std::string name_of(const Link& link, const arch::ObjectRelocationType& type) {
  return concat(link.code->type_prefix, type.name);
}

}  // namespace dlgraft::objects
