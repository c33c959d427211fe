// ucontext_t as the kernel lays it out. Only what a call preserves is saved, and what a start needs is loaded.
#include "arch/x86_64/native/assembly.h"

#define REGISTER(index) (40 + 8 * (index))
#define FLOATING_POINTER 224
#define SIGNAL_MASK 296
#define FLOATING_STATE 424

  .text

.macro save_context
  movq %r12, REGISTER(4)(%rdi)
  movq %r13, REGISTER(5)(%rdi)
  movq %r14, REGISTER(6)(%rdi)
  movq %r15, REGISTER(7)(%rdi)
  movq %rbp, REGISTER(10)(%rdi)
  movq %rbx, REGISTER(11)(%rdi)
  leaq 8(%rsp), %rax
  movq %rax, REGISTER(15)(%rdi)
  movq (%rsp), %rax
  movq %rax, REGISTER(16)(%rdi)
  leaq FLOATING_STATE(%rdi), %rax
  movq %rax, FLOATING_POINTER(%rdi)
  fnstcw (%rax)
  stmxcsr 24(%rax)
.endm

// rt_sigprocmask(SIG_SETMASK, %rsi, %rdx), which cannot fail for contexts that can be read.
.macro exchange_signal_mask
  movl $2, %edi
  movl $8, %r10d
  movl $14, %eax
  syscall
.endm

function dlgraft.bridge.getcontext.2.0
  save_context
  leaq SIGNAL_MASK(%rdi), %rdx
  xorl %esi, %esi
  exchange_signal_mask
  ret
end dlgraft.bridge.getcontext.2.0

function dlgraft.bridge.swapcontext.2.0
  save_context
  movq %rsi, %r8
  leaq SIGNAL_MASK(%rdi), %rdx
  jmp .Lresume
end dlgraft.bridge.swapcontext.2.0

function dlgraft.bridge.setcontext.2.0
  movq %rdi, %r8
  xorl %edx, %edx
.Lresume:
  leaq SIGNAL_MASK(%r8), %rsi
  exchange_signal_mask
  movq FLOATING_POINTER(%r8), %rcx
  fldcw (%rcx)
  ldmxcsr 24(%rcx)
  movq REGISTER(1)(%r8), %r9
  movq REGISTER(4)(%r8), %r12
  movq REGISTER(5)(%r8), %r13
  movq REGISTER(6)(%r8), %r14
  movq REGISTER(7)(%r8), %r15
  movq REGISTER(8)(%r8), %rdi
  movq REGISTER(9)(%r8), %rsi
  movq REGISTER(10)(%r8), %rbp
  movq REGISTER(11)(%r8), %rbx
  movq REGISTER(12)(%r8), %rdx
  movq REGISTER(14)(%r8), %rcx
  movq REGISTER(16)(%r8), %r11
  movq REGISTER(0)(%r8), %r10
  movq REGISTER(15)(%r8), %rsp
  movq %r10, %r8
  jmp *%r11
end dlgraft.bridge.setcontext.2.0

// Where the function of a made context returns to, with its successor in %rbx.
function dlgraft_bridge_end_context
  .cfi_undefined rip
  nop
  .globl dlgraft_bridge_after_context
  .hidden dlgraft_bridge_after_context
dlgraft_bridge_after_context:
  movq %rbx, %rdi
  testq %rdi, %rdi
  jnz dlgraft.bridge.setcontext.2.0
  call exit@PLT
end dlgraft_bridge_end_context

// In glibc the function of this name saves the signal mask, and only the macro does not.
function dlgraft.bridge.setjmp.2.0
  movl $1, %esi
  jmp __sigsetjmp@PLT
end dlgraft.bridge.setjmp.2.0
