// See win32/arch/windows_thunks.h. x16 points at the ThunkData. No argument travels in x9 to x17.
#include "arch/aarch64/native/assembly.h"

#define CONTEXT [x16, 8]
#define STACK_ARGUMENTS 128

// Leaves the variable's address in x17.
.macro thread_local_address name
  mrs x17, tpidr_el0
  own_tls_offset \name, x9
  add x17, x17, x9
.endm

.macro open_frame size
  stp x29, x30, [sp, -\size]!
  .cfi_def_cfa_offset \size
  .cfi_offset x29, -\size
  .cfi_offset x30, 8 - \size
  mov x29, sp
  .cfi_def_cfa_register x29
.endm

.macro close_frame size
  mov sp, x29
  ldp x29, x30, [sp], \size
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
.endm

// `operation` is stp or ldp.
.macro argument_registers operation
  \operation x0, x1, [sp, 16]
  \operation x2, x3, [sp, 32]
  \operation x4, x5, [sp, 48]
  \operation x6, x7, [sp, 64]
  \operation x8, x16, [sp, 80]
  \operation q0, q1, [sp, 96]
  \operation q2, q3, [sp, 128]
  \operation q4, q5, [sp, 160]
  \operation q6, q7, [sp, 192]
.endm

  .text
function win32_enter_dll
1:
  thread_local_address win32_attached_thread
  ldr x18, [x17]
  cbz x18, 2f
  ldr x17, CONTEXT
  br x17
2:
  open_frame 224
  argument_registers stp
  bl win32_attach_for_thunk
  argument_registers ldp
  close_frame 224
  b 1b
end win32_enter_dll

function win32_note_calling_dll
  thread_local_address win32_calling_dll
  ldr x16, CONTEXT
  ldp x16, x9, [x16]
  str x9, [x17]
  br x16
end win32_note_calling_dll

function win32_leave_for_host
  open_frame 32
  str x18, [x29, 16]
  sub sp, sp, STACK_ARGUMENTS
  .irp offset, 0, 32, 64, 96
  ldp q16, q17, [x29, 32 + \offset]
  stp q16, q17, [sp, \offset]
  .endr
  ldr x17, CONTEXT
  blr x17
  .globl win32_return_from_host
  .hidden win32_return_from_host
win32_return_from_host:
  ldr x18, [x29, 16]
  close_frame 32
  ret
end win32_leave_for_host

function win32_return_zero
  mov x0, 0
  mov x1, 0
  movi v0.2d, 0
  ret
end win32_return_zero
