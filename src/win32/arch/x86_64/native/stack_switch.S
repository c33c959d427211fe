// See win32/arch/stack_switch.h.
#include "arch/x86_64/native/assembly.h"

  .text
function win32_switch_stack
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset \register, 0
  .endr
  sub $8, %rsp
  .cfi_adjust_cfa_offset 8
  stmxcsr (%rsp)
  fnstcw 4(%rsp)
  mov %rsp, (%rdi)
  test %rdx, %rdx
  jz 1f
  .cfi_remember_state
  .cfi_undefined rip
  mov %rsi, %rsp
  xor %ebp, %ebp
  call *%rdx
  ud2
  .cfi_restore_state
1:
  mov %rsi, %rsp
  ldmxcsr (%rsp)
  fldcw 4(%rsp)
  .irp register, rax, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .cfi_adjust_cfa_offset -8
  .cfi_restore \register
  .endr
  ret
end win32_switch_stack
