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

// The offset of one of dlgraft's own variables from the thread pointer, for any register but x0.
.macro own_tls_offset name, into
#ifdef DLGRAFT_DYNAMIC_TLS
  stp x0, x30, [sp, -16]!
  .cfi_adjust_cfa_offset 16
  .cfi_rel_offset x30, 8
  adrp x0, :tlsdesc:\name
  ldr \into, [x0, :tlsdesc_lo12:\name]
  add x0, x0, :tlsdesc_lo12:\name
  .tlsdesccall \name
  blr \into
  mov \into, x0
  ldp x0, x30, [sp], 16
  .cfi_adjust_cfa_offset -16
  .cfi_restore x30
#else
  adrp \into, :gottprel:\name
  ldr \into, [\into, :gottprel_lo12:\name]
#endif
.endm
// clang-format on
#endif
