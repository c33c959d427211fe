// For every assembly file: one object without this note makes the stack executable.
#ifdef __ASSEMBLER__
// clang-format off
  .pushsection .note.GNU-stack, "", @progbits
  .popsection

// A function that only dlgraft sees, and that an indirect call may enter.
.macro function name
  .globl \name
  .hidden \name
  .type \name, @function
  .p2align 4
\name:
  .cfi_startproc
  endbr64
.endm

.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm
// clang-format on
#endif
