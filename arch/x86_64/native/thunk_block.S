// dlgraft_arch_thunk_block, which arch/native.h describes.
#include "arch/x86_64/native/assembly.h"

#define BLOCK_SIZE 4096

  .section .dlgraft_thunks, "ax", @progbits
  .balign BLOCK_SIZE
  .globl dlgraft_arch_thunk_block, dlgraft_arch_thunk_block_end
  .hidden dlgraft_arch_thunk_block, dlgraft_arch_thunk_block_end
dlgraft_arch_thunk_block:
  .rept BLOCK_SIZE / 16
1:
  endbr64
  leaq 1b + BLOCK_SIZE(%rip), %r11
  jmp *(%r11)
  .balign 16, 0xcc
  .endr
dlgraft_arch_thunk_block_end:
