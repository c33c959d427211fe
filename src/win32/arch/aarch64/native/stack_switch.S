// See win32/arch/stack_switch.h.
#include "arch/aarch64/native/assembly.h"

#define FRAME_SIZE 176

// `operation` is ldr or str.
.macro preserved_registers operation
  .irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
  \operation x\n, [sp, 8 * (\n - 19)]
  .endr
  .irp n, 8, 9, 10, 11, 12, 13, 14, 15
  \operation d\n, [sp, 96 + 8 * (\n - 8)]
  .endr
  \operation x9, [sp, 160]
.endm

  .text
function win32_switch_stack
  sub sp, sp, FRAME_SIZE
  .cfi_undefined x30
  mrs x9, fpcr
  preserved_registers str
  mov x9, sp
  str x9, [x0]
  mov sp, x1
  cbz x2, 1f
  mov x29, 0
  blr x2
  brk 1
1:
  preserved_registers ldr
  msr fpcr, x9
  add sp, sp, FRAME_SIZE
  ret
end win32_switch_stack
