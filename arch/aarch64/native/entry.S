// The functions that arch/native.h declares.
#include "arch/aarch64/native/assembly.h"
#include "arch/built_in_thunks.h"

.macro enter_frame bytes
  hint 25  // paciasp
  .cfi_negate_ra_state
  sub sp, sp, #\bytes
  .cfi_adjust_cfa_offset \bytes
  stp x29, x30, [sp]
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
.endm

.macro leave_frame bytes
  ldp x29, x30, [sp]
  add sp, sp, #\bytes
  .cfi_adjust_cfa_offset -\bytes
  .cfi_restore x29
  .cfi_restore x30
  hint 29  // autiasp
  .cfi_negate_ra_state
.endm

// Applies stp or ldp to x0 to x15, x18 and q0 to q31.
.macro move_registers pair
  \pair x0, x1, [sp, #16]
  \pair x2, x3, [sp, #32]
  \pair x4, x5, [sp, #48]
  \pair x6, x7, [sp, #64]
  \pair x8, x9, [sp, #80]
  \pair x10, x11, [sp, #96]
  \pair x12, x13, [sp, #112]
  \pair x14, x15, [sp, #128]
  \pair x18, xzr, [sp, #144]
  \pair q0, q1, [sp, #160]
  \pair q2, q3, [sp, #192]
  \pair q4, q5, [sp, #224]
  \pair q6, q7, [sp, #256]
  \pair q8, q9, [sp, #288]
  \pair q10, q11, [sp, #320]
  \pair q12, q13, [sp, #352]
  \pair q14, q15, [sp, #384]
  \pair q16, q17, [sp, #416]
  \pair q18, q19, [sp, #448]
  \pair q20, q21, [sp, #480]
  \pair q22, q23, [sp, #512]
  \pair q24, q25, [sp, #544]
  \pair q26, q27, [sp, #576]
  \pair q28, q29, [sp, #608]
  \pair q30, q31, [sp, #640]
.endm

  .text

// Calls the C function in x17 with the argument in x16, and returns its result in x16. Keeps every other register.
  .type call_saving_registers, %function
call_saving_registers:
  .cfi_startproc
  enter_frame 672
  move_registers stp
  mov x0, x16
  blr x17
  mov x16, x0
  move_registers ldp
  leave_frame 672
  ret
end call_saving_registers

// A descriptor function gets the descriptor in x0, returns an offset from the thread pointer there, and may change
// nothing else.
function dlgraft_arch_tlsdesc_static
  ldr x0, [x0, #8]
  ret
end dlgraft_arch_tlsdesc_static

function dlgraft_arch_tlsdesc_absent
  str x1, [sp, #-16]!
  .cfi_adjust_cfa_offset 16
  ldr x0, [x0, #8]
  mrs x1, tpidr_el0
  sub x0, x0, x1
  ldr x1, [sp], #16
  .cfi_adjust_cfa_offset -16
  ret
end dlgraft_arch_tlsdesc_absent

function dlgraft_arch_tlsdesc_dynamic
  stp x16, x17, [sp, #-32]!
  .cfi_adjust_cfa_offset 32
  stp x1, x2, [sp, #16]
  ldp w0, w16, [x0, #8]  // the offset and the slot
  mrs x1, tpidr_el0
  own_tls_offset dlgraft_tls_blocks, x2
  add x2, x1, x2
  ldp x17, x2, [x2]
  cmp x16, x17
  b.hs 2f
  ldr x2, [x2, x16, lsl #3]
  cbz x2, 2f
1:
  add x0, x0, x2
  sub x0, x0, x1
  ldp x1, x2, [sp, #16]
  .cfi_remember_state
  ldp x16, x17, [sp], #32
  .cfi_adjust_cfa_offset -32
  ret
2:
  .cfi_restore_state
  enter_frame 16
  adrp x17, dlgraft_tls_make_block
  add x17, x17, :lo12:dlgraft_tls_make_block
  bl call_saving_registers
  mov x2, x16
  leave_frame 16
  b 1b
end dlgraft_arch_tlsdesc_dynamic

function dlgraft_arch_call_with_context
  ldr x3, [x16, #8]
  ldr x17, [x3]
  br x17
end dlgraft_arch_call_with_context

function dlgraft_arch_resolve_and_call
  ldr x16, [x16, #8]
  ldr x17, [x16]
  enter_frame 16
  bl call_saving_registers
  leave_frame 16
  br x16
end dlgraft_arch_resolve_and_call

function dlgraft_arch_choose_and_call
  enter_frame 48
  stp x0, x1, [sp, #16]
  str x2, [sp, #32]
  ldr x0, [x16, #8]
  add x1, sp, #16
  ldr x17, [x0]
  blr x17
  mov x16, x0
  ldp x0, x1, [sp, #16]
  ldr x2, [sp, #32]
  leave_frame 48
  br x16
end dlgraft_arch_choose_and_call

function dlgraft_arch_built_in_thunks
  .set offset, 0
  .rept DLGRAFT_BUILT_IN_THUNKS
  .if offset
  hint 34
  .endif
  adrp x16, dlgraft_arch_thunk_data + offset
  add x16, x16, :lo12:dlgraft_arch_thunk_data + offset
  b 1f
  .set offset, offset + 16
  .endr
1:
  ldr x17, [x16]
  br x17
end dlgraft_arch_built_in_thunks

  .section .data.rel.local, "aw"
  .p2align 4
  .globl dlgraft_arch_thunk_data
  .hidden dlgraft_arch_thunk_data
dlgraft_arch_thunk_data:
  .zero DLGRAFT_BUILT_IN_THUNKS * 16
