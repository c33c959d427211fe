// See win32/arch/windows_exceptions.h. The offsets are those of win_x64::Context and win_x64::JumpBuffer.
#include "arch/x86_64/native/assembly.h"

#define CONTEXT_FLAGS 0x30
#define CONTEXT_MXCSR 0x34
#define CONTEXT_SEGMENTS 0x38
#define CONTEXT_EFLAGS 0x44
#define CONTEXT_R 0x78
#define CONTEXT_RSP 0x98
#define CONTEXT_PC 0xf8
#define CONTEXT_FLOATING 0x100
#define CONTEXT_XMM 0x1a0

  .text

function win32_capture_context
  .set slot, CONTEXT_R
  .irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
  mov %\register, slot(%rcx)
  .set slot, slot + 8
  .endr
  pushfq
  .cfi_adjust_cfa_offset 8
  pop %rax
  .cfi_adjust_cfa_offset -8
  mov %eax, CONTEXT_EFLAGS(%rcx)
  addq $8, CONTEXT_RSP(%rcx)
  mov (%rsp), %rax
  mov %rax, CONTEXT_PC(%rcx)
  .set slot, CONTEXT_SEGMENTS
  .irp segment, cs, ds, es, fs, gs, ss
  mov %\segment, slot(%rcx)
  .set slot, slot + 2
  .endr
  movl $0x10000f, CONTEXT_FLAGS(%rcx)
  stmxcsr CONTEXT_MXCSR(%rcx)
  // The x87 stack is empty at a call, so FXSAVE, which is slow, would add nothing.
  fnstcw CONTEXT_FLOATING(%rcx)
  stmxcsr CONTEXT_FLOATING + 24(%rcx)
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movups %xmm\n, CONTEXT_XMM + 16 * \n(%rcx)
  .endr
  ret
end win32_capture_context

function win32_restore_context
  .cfi_undefined rip
  ldmxcsr CONTEXT_MXCSR(%rdi)
  fldcw CONTEXT_FLOATING(%rdi)
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movups CONTEXT_XMM + 16 * \n(%rdi), %xmm\n
  .endr
  // The last three registers wait on the new stack, since a signal may overwrite the context once rsp has moved.
  mov CONTEXT_RSP(%rdi), %rax
  mov CONTEXT_PC(%rdi), %rcx
  mov %rcx, -8(%rax)
  mov CONTEXT_EFLAGS(%rdi), %ecx
  mov %rcx, -16(%rax)
  mov CONTEXT_R(%rdi), %rcx
  mov %rcx, -24(%rax)
  .set slot, CONTEXT_R + 8
  .irp register, rcx, rdx, rbx, none, rbp, rsi, none, r8, r9, r10, r11, r12, r13, r14, r15
  .ifnc \register, none
  mov slot(%rdi), %\register
  .endif
  .set slot, slot + 8
  .endr
  mov CONTEXT_R + 8 * 7(%rdi), %rdi
  lea -24(%rax), %rsp
  pop %rax
  popfq
  ret
end win32_restore_context

// _setjmp(buffer, frame)
function win32_set_jump
  lea 8(%rsp), %r8
  mov (%rsp), %r9
  .set slot, 0
  .irp register, rdx, rbx, r8, rbp, rsi, rdi, r12, r13, r14, r15, r9
  mov %\register, slot(%rcx)
  .set slot, slot + 8
  .endr
  stmxcsr 0x58(%rcx)
  fnstcw 0x5c(%rcx)
  .irp n, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  movups %xmm\n, 16 * \n(%rcx)
  .endr
  xor %eax, %eax
  ret
end win32_set_jump

// __chkstk: touches each page of the rax bytes below the stack pointer. It may change r10, r11 and the flags.
function win32_probe_stack
  mov %rsp, %r10
  mov %rax, %r11
  jmp 2f
1:
  sub $4096, %r10
  test %al, (%r10)
2:
  sub $4096, %r11
  jae 1b
  ret
end win32_probe_stack

function win32_call_marked
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset \register, 0
  .endr
  push %rdi
  .cfi_adjust_cfa_offset 8
  mov %rsp, (%rdi)
  mov %rdx, %rdi
  call *%rsi
  .globl win32_marked_return
  .hidden win32_marked_return
win32_marked_return:
  .irp register, rdi, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .cfi_adjust_cfa_offset -8
  .cfi_restore \register
  .endr
  ret
end win32_call_marked

function win32_call_on_stack
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset rbp, 0
  mov %rsp, %rbp
  .cfi_def_cfa_register rbp
  mov %rdi, %rsp
  mov %rdx, %rdi
  call *%rsi
  leave
  .cfi_def_cfa rsp, 8
  .cfi_restore rbp
  ret
end win32_call_on_stack
