#include "arch/native.h"

namespace dlgraft::arch {

Address own_elf_header() {
  uint64_t header = 0;
  asm(".hidden __ehdr_start\n adrp %0, __ehdr_start\n add %0, %0, :lo12:__ehdr_start" : "=r"(header));
  return Address(header);
}

}  // namespace dlgraft::arch
