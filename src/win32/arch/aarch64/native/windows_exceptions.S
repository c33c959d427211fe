// See win32/arch/windows_exceptions.h. The offsets are those of win_arm64::Context, JumpBuffer and FuncletRegisters.
#include "arch/aarch64/native/assembly.h"

#define CONTEXT_X 8
#define CONTEXT_SP 0x100
#define CONTEXT_V 0x110
#define CONTEXT_FPCR 0x310
#define CONTEXT_FPSR 0x314

// `operation` is ldr or str.
.macro move_registers operation, kind, size, base, offset, numbers:vararg
  .set slot, \offset
  .irp n, \numbers
  \operation \kind\n, [\base, slot]
  .set slot, slot + \size
  .endr
.endm

#define UP_TO_15 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define PRESERVED_X 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
#define PRESERVED_D 8, 9, 10, 11, 12, 13, 14, 15

// A frame with `word` at its bottom, and above it every register that a call preserves.
#define FRAME_SIZE 176
.macro enter word
  str \word, [sp, -FRAME_SIZE]!
  .cfi_def_cfa_offset FRAME_SIZE
  move_registers str, x, 8, sp, 16, PRESERVED_X, 30
  move_registers str, d, 8, sp, 112, PRESERVED_D
  .irp n, PRESERVED_X, 30
  .cfi_rel_offset \n, 16 + 8 * (\n - 19)
  .endr
  .irp n, PRESERVED_D
  .cfi_rel_offset d\n, 112 + 8 * (\n - 8)
  .endr
.endm

.macro leave
  move_registers ldr, x, 8, sp, 16, PRESERVED_X, 30
  move_registers ldr, d, 8, sp, 112, PRESERVED_D
  add sp, sp, FRAME_SIZE
  .cfi_def_cfa_offset 0
  ret
.endm

  .text

function win32_capture_context
  move_registers str, x, 8, x0, CONTEXT_X, UP_TO_15, 16, 17, 18, PRESERVED_X, 30
  move_registers str, q, 16, x0, CONTEXT_V, UP_TO_15, 16, 17, 18, PRESERVED_X, 30, 31
  mov x1, sp
  stp x1, x30, [x0, CONTEXT_SP]
  mrs x1, fpcr
  str w1, [x0, CONTEXT_FPCR]
  mrs x1, fpsr
  str w1, [x0, CONTEXT_FPSR]
  mov w1, 7
  movk w1, 0x40, lsl 16
  mrs x2, nzcv
  stp w1, w2, [x0]
  ret
end win32_capture_context

function win32_restore_context
  .cfi_undefined x30
  mov x16, x0
  ldr w1, [x16, CONTEXT_FPCR]
  msr fpcr, x1
  ldr w1, [x16, CONTEXT_FPSR]
  msr fpsr, x1
  ldr w1, [x16, 4]
  msr nzcv, x1
  move_registers ldr, q, 16, x16, CONTEXT_V, UP_TO_15, 16, 17, 18, PRESERVED_X, 30, 31
  move_registers ldr, x, 8, x16, CONTEXT_X, UP_TO_15
  move_registers ldr, x, 8, x16, (CONTEXT_X + 8 * 18), 18, PRESERVED_X, 30
  ldp x16, x17, [x16, CONTEXT_SP]
  mov sp, x16
  ret x17  // unlike br, it needs no landing pad
end win32_restore_context

// _setjmpex(buffer, frame)
function win32_set_jump
  stp x1, xzr, [x0]
  move_registers str, x, 8, x0, 16, PRESERVED_X, 30
  mov x1, sp
  str x1, [x0, 112]
  mrs x1, fpcr
  mrs x2, fpsr
  stp w1, w2, [x0, 120]
  move_registers str, d, 8, x0, 128, PRESERVED_D
  mov x0, 0
  ret
end win32_set_jump

// __chkstk: touches each page of the 16 * x15 bytes below the stack pointer. It may change x16, x17 and the flags.
function win32_probe_stack
  mov x16, sp
  lsl x17, x15, 4
  b 2f
1:
  sub x16, x16, 4096
  ldr xzr, [x16]
2:
  subs x17, x17, 4096
  b.hs 1b
  ret
end win32_probe_stack

function win32_call_marked
  enter x0
  mov x3, sp
  str x3, [x0]
  mov x0, x2
  blr x1
  .globl win32_marked_return
  .hidden win32_marked_return
win32_marked_return:
  leave
end win32_call_marked

// A funclet works with its function's registers. A filter or a __finally block takes the frame pointer in x1.
function win32_call_funclet
  enter x1
  move_registers ldr, x, 8, x3, 0, PRESERVED_X
  move_registers ldr, d, 8, x3, 88, PRESERVED_D
  mov x1, x29
  blr x2
  leave
end win32_call_funclet

function win32_call_on_stack
  stp x29, x30, [sp, -16]!
  mov x29, sp
  .cfi_def_cfa x29, 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov sp, x0
  mov x0, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0
  ret
end win32_call_on_stack
