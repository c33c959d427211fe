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

// The offset of one of dlgraft's own variables from the thread pointer. It may change the flags, and keeps the two words
// below the stack pointer.
.macro own_tls_offset name, into
#ifdef DLGRAFT_DYNAMIC_TLS
  leaq -16(%rsp), %rsp
  .cfi_adjust_cfa_offset 16
  movq %rax, \into
  leaq \name@tlsdesc(%rip), %rax
  call *\name@tlscall(%rax)
  xchgq %rax, \into
  leaq 16(%rsp), %rsp
  .cfi_adjust_cfa_offset -16
#else
  movq \name@gottpoff(%rip), \into
#endif
.endm
// clang-format on
#endif
