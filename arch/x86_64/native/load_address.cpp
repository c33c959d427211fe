#include "arch/native.h"

namespace dlgraft::arch {

Address own_elf_header() {
  uint64_t header = 0;
  asm(".hidden __ehdr_start; leaq __ehdr_start(%%rip), %0" : "=r"(header));
  return Address(header);
}

}  // namespace dlgraft::arch
