#include "arch/architecture.h"

namespace dlgraft::arch {
namespace {

const Architecture* find_by(uint16_t Architecture::*field, uint16_t machine) {
  for (const Architecture* architecture : {&x86_64, &aarch64}) {
    if (architecture->*field == machine) return architecture;
  }
  return nullptr;
}

}  // namespace

const RelocationType* Architecture::relocation_type(uint32_t number) const {
  for (const RelocationType& type : relocation_types) {
    if (type.number == number) return &type;
  }
  return nullptr;
}

const Architecture* for_elf_machine(uint16_t machine) { return find_by(&Architecture::elf_machine, machine); }
const Architecture* for_pe_machine(uint16_t machine) { return find_by(&Architecture::pe_machine, machine); }

}  // namespace dlgraft::arch
