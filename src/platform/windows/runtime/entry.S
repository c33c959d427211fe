// The thunks of arch/native.h, their targets, and the frame of a guarded call, for COFF and Windows' convention.
#include "arch/built_in_thunks.h"

// With its data, a block fills what Windows reserves at the least.
#define BLOCK_SIZE 32768

.macro label name
  .globl \name
  .p2align 4
\name:
.endm

  .text

label dlgraft_context_first
  movq 8(%r11), %rcx
  jmp *(%rcx)

label dlgraft_context_fourth
  movq 8(%r11), %r9
  jmp *(%r9)

label dlgraft_guarded_frame
  .seh_proc dlgraft_guarded_frame
  subq $40, %rsp
  .seh_stackalloc 40
  .seh_endprologue
  .seh_handler dlgraft_guard_handler, @except
  movq %rcx, 32(%rsp)
  call dlgraft_run_guarded
  nop  // or the return address would be in the epilogue, where Windows asks no handler
  .globl dlgraft_guarded_return
dlgraft_guarded_return:
  nop
  addq $40, %rsp
  ret
  .seh_endproc

label dlgraft_arch_built_in_thunks
  .set offset, 0
  .rept DLGRAFT_BUILT_IN_THUNKS
  leaq dlgraft_arch_thunk_data + offset(%rip), %r11
  jmp *(%r11)
  .p2align 4
  .set offset, offset + 16
  .endr

  .section .rdata, "dr"

label dlgraft_arch_thunk_block
  .rept BLOCK_SIZE / 16
  leaq BLOCK_SIZE - 7(%rip), %r11  // from the end of this instruction
  jmp *(%r11)
  .balign 16, 0xcc
  .endr
label dlgraft_arch_thunk_block_end

  .data

label dlgraft_arch_thunk_data
  .zero DLGRAFT_BUILT_IN_THUNKS * 16
