// The functions that arch/native.h declares.
#include "arch/built_in_thunks.h"
#include "arch/x86_64/native/assembly.h"

.macro push_word register
  pushq \register
  .cfi_adjust_cfa_offset 8
.endm

.macro pop_word register
  popq \register
  .cfi_adjust_cfa_offset -8
.endm

#define XSAVE_COMPONENTS 0xe7  // x87, SSE, AVX and the three of AVX-512

  .text

// Calls the C function in %rax with the argument in %r11, and returns its result in %r11. Keeps every other register
// but %rax, and assumes nothing about the stack's alignment.
  .type call_saving_registers, @function
call_saving_registers:
  .cfi_startproc
  push_word %rbp
  .cfi_rel_offset %rbp, 0
  movq %rsp, %rbp
  .cfi_def_cfa_register %rbp
  .irp register, %rax, %rdi, %rsi, %rdx, %rcx, %r8, %r9, %r10
  pushq \register
  .endr
  movq %r11, %rdi
  movq dlgraft_arch_xsave_size(%rip), %rcx
  testq %rcx, %rcx
  jz 1f
  subq %rcx, %rsp
  andq $-64, %rsp
  .irp offset, 512, 520, 528, 536, 544, 552, 560, 568  // XSAVE fills in only part of its header
  movq $0, \offset(%rsp)
  .endr
  movl $XSAVE_COMPONENTS, %eax
  xorl %edx, %edx
  xsave (%rsp)
  call *-8(%rbp)
  movq %rax, %r11
  movl $XSAVE_COMPONENTS, %eax
  xorl %edx, %edx
  xrstor (%rsp)
  jmp 2f
1:
  subq $512, %rsp
  andq $-16, %rsp
  fxsave (%rsp)
  call *-8(%rbp)
  movq %rax, %r11
  fxrstor (%rsp)
2:
  leaq -64(%rbp), %rsp
  .irp register, %r10, %r9, %r8, %rcx, %rdx, %rsi, %rdi, %rax, %rbp
  popq \register
  .endr
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
  ret
end call_saving_registers

// A descriptor function gets the descriptor in %rax, returns an offset from the thread pointer there, and may change
// nothing else.
function dlgraft_arch_tlsdesc_static
  movq 8(%rax), %rax
  ret
end dlgraft_arch_tlsdesc_static

function dlgraft_arch_tlsdesc_absent
  movq 8(%rax), %rax
  subq %fs:0, %rax
  ret
end dlgraft_arch_tlsdesc_absent

function dlgraft_arch_tlsdesc_dynamic
  movq %r11, -8(%rsp)
  movq %rdi, -16(%rsp)
  own_tls_offset dlgraft_tls_blocks, %rdi
  movl 12(%rax), %r11d
  cmpq %fs:(%rdi), %r11
  jae 1f
  movq %fs:8(%rdi), %rdi
  movq (%rdi,%r11,8), %rdi
  testq %rdi, %rdi
  jz 1f
  movl 8(%rax), %eax
  addq %rdi, %rax
  subq %fs:0, %rax
  movq -16(%rsp), %rdi
  movq -8(%rsp), %r11
  ret
1:
  movq -16(%rsp), %rdi
  subq $8, %rsp  // over the saved %r11
  .cfi_adjust_cfa_offset 8
  push_word %rax
  leaq dlgraft_tls_make_block(%rip), %rax
  call call_saving_registers
  pop_word %rax
  movl 8(%rax), %eax
  addq %r11, %rax
  subq %fs:0, %rax
  pop_word %r11
  ret
end dlgraft_arch_tlsdesc_dynamic

function dlgraft_arch_call_with_context
  movq 8(%r11), %rcx
  jmp *(%rcx)
end dlgraft_arch_call_with_context

function dlgraft_arch_resolve_and_call
  push_word %rax  // a variadic call counts its vector arguments here
  movq 8(%r11), %r11
  movq (%r11), %rax
  call call_saving_registers
  pop_word %rax
  jmp *%r11
end dlgraft_arch_resolve_and_call

function dlgraft_arch_choose_and_call
  .irp register, %rdx, %rsi, %rdi
  push_word \register
  .endr
  movq 8(%r11), %rdi
  movq %rsp, %rsi
  call *(%rdi)
  .irp register, %rdi, %rsi, %rdx
  pop_word \register
  .endr
  jmp *%rax
end dlgraft_arch_choose_and_call

function dlgraft_arch_built_in_thunks
  .set offset, 0
  .rept DLGRAFT_BUILT_IN_THUNKS
  .if offset
  endbr64
  .endif
  leaq dlgraft_arch_thunk_data + offset(%rip), %r11
  jmp *(%r11)
  .p2align 4
  .set offset, offset + 16
  .endr
end dlgraft_arch_built_in_thunks

  .section .data.rel.local, "aw"
  .p2align 4
  .globl dlgraft_arch_thunk_data
  .hidden dlgraft_arch_thunk_data
dlgraft_arch_thunk_data:
  .zero DLGRAFT_BUILT_IN_THUNKS * 16
