// dlgraft_arch_thunk_block, which arch/native.h describes.
#include "arch/aarch64/native/assembly.h"

#define BLOCK_SIZE 65536  // the largest page

  .section .dlgraft_thunks, "ax", %progbits
  .balign BLOCK_SIZE
  .globl dlgraft_arch_thunk_block, dlgraft_arch_thunk_block_end
  .hidden dlgraft_arch_thunk_block, dlgraft_arch_thunk_block_end
dlgraft_arch_thunk_block:
  .rept BLOCK_SIZE / 16
1:
  hint 34  // bti c
  adr x16, 1b + BLOCK_SIZE
  ldr x17, [x16]
  br x17
  .endr
dlgraft_arch_thunk_block_end:
