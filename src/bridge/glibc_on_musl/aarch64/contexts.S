// ucontext_t as the kernel lays it out. Only what a call preserves is saved, and what a start needs is loaded.
#include "arch/aarch64/native/assembly.h"

#define SIGNAL_MASK 40
#define REGISTER(index) (184 + 8 * (index))
#define FLOATING_STATE 464
#define VECTOR(index) (16 + 16 * (index))

  .text

.macro save_context
  stp x19, x20, [x0, REGISTER(19)]
  stp x21, x22, [x0, REGISTER(21)]
  stp x23, x24, [x0, REGISTER(23)]
  stp x25, x26, [x0, REGISTER(25)]
  stp x27, x28, [x0, REGISTER(27)]
  stp x29, x30, [x0, REGISTER(29)]
  mov x2, sp
  stp x2, x30, [x0, REGISTER(31)]
  str xzr, [x0, REGISTER(0)]
  add x2, x0, FLOATING_STATE
  mrs x3, fpsr
  mrs x4, fpcr
  stp w3, w4, [x2, 8]
  stp q8, q9, [x2, VECTOR(8)]
  stp q10, q11, [x2, VECTOR(10)]
  stp q12, q13, [x2, VECTOR(12)]
  stp q14, q15, [x2, VECTOR(14)]
.endm

// rt_sigprocmask(SIG_SETMASK, x1, x2), which cannot fail for contexts that can be read.
.macro exchange_signal_mask
  mov x0, 2
  mov x3, 8
  mov x8, 135
  svc 0
.endm

function dlgraft.bridge.getcontext.2.0
  save_context
  add x2, x0, SIGNAL_MASK
  mov x1, 0
  exchange_signal_mask
  ret
end dlgraft.bridge.getcontext.2.0

function dlgraft.bridge.swapcontext.2.0
  save_context
  mov x9, x1
  add x2, x0, SIGNAL_MASK
  b .Lresume
end dlgraft.bridge.swapcontext.2.0

function dlgraft.bridge.setcontext.2.0
  mov x9, x0
  mov x2, 0
.Lresume:
  add x1, x9, SIGNAL_MASK
  exchange_signal_mask
  add x2, x9, FLOATING_STATE
  ldp w3, w4, [x2, 8]
  msr fpsr, x3
  msr fpcr, x4
  ldp q8, q9, [x2, VECTOR(8)]
  ldp q10, q11, [x2, VECTOR(10)]
  ldp q12, q13, [x2, VECTOR(12)]
  ldp q14, q15, [x2, VECTOR(14)]
  ldp x0, x1, [x9, REGISTER(0)]
  ldp x2, x3, [x9, REGISTER(2)]
  ldp x4, x5, [x9, REGISTER(4)]
  ldp x6, x7, [x9, REGISTER(6)]
  ldp x19, x20, [x9, REGISTER(19)]
  ldp x21, x22, [x9, REGISTER(21)]
  ldp x23, x24, [x9, REGISTER(23)]
  ldp x25, x26, [x9, REGISTER(25)]
  ldp x27, x28, [x9, REGISTER(27)]
  ldp x29, x30, [x9, REGISTER(29)]
  ldp x10, x11, [x9, REGISTER(31)]
  mov sp, x10
  ret x11  // a return needs no landing pad
end dlgraft.bridge.setcontext.2.0

// Where the function of a made context returns to, with its successor in x19.
function dlgraft_bridge_end_context
  .cfi_undefined x30
  .globl dlgraft_bridge_after_context
  .hidden dlgraft_bridge_after_context
dlgraft_bridge_after_context:
  mov x0, x19
  cbnz x0, dlgraft.bridge.setcontext.2.0
  bl exit
end dlgraft_bridge_end_context

// In glibc the function of this name saves the signal mask, and only the macro does not.
function dlgraft.bridge.setjmp.2.0
  mov w1, 1
  b __sigsetjmp
end dlgraft.bridge.setjmp.2.0
