// For every assembly file: one object without these notes costs the whole library BTI, or makes the stack executable.
#ifdef __ASSEMBLER__
// clang-format off
  .pushsection .note.gnu.property, "a"
  .p2align 3
  .long 4, 16, 5  // the sizes of the name and the body, and NT_GNU_PROPERTY_TYPE_0
  .asciz "GNU"
  .long 0xc0000000, 4, 3, 0  // GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI and PAC
  .popsection
  .pushsection .note.GNU-stack, "", %progbits
  .popsection

// A function that only dlgraft sees, and that an indirect call may enter.
.macro function name
  .globl \name
  .hidden \name
  .type \name, %function
  .p2align 4
\name:
  .cfi_startproc
  hint 34  // bti c
.endm

.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm
// clang-format on
#endif
