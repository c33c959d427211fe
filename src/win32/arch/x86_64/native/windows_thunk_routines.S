// See win32/arch/windows_thunks.h. %r11 points at the ThunkData. Windows passes no argument in %rax, %r10 or %r11.
#include "arch/x86_64/native/assembly.h"

#define CONTEXT 8(%r11)

  .text
function win32_enter_dll
  // A new thread inherits its parent's %gs, so only the thread-local pointer tells whether it is attached.
  own_tls_offset win32_attached_thread, %rax
  cmpq $0, %fs:(%rax)
  je 1f
  jmp *CONTEXT
1:
  sub $168, %rsp
  .cfi_adjust_cfa_offset 168
  .irp n, 0, 1, 2, 3, 4, 5
  movups %xmm\n, 32 + 16 * \n(%rsp)
  .endr
  mov %rcx, 128(%rsp)
  mov %rdx, 136(%rsp)
  mov %r8, 144(%rsp)
  mov %r9, 152(%rsp)
  mov %r11, 160(%rsp)
  call win32_attach_for_thunk
  .irp n, 0, 1, 2, 3, 4, 5
  movups 32 + 16 * \n(%rsp), %xmm\n
  .endr
  mov 128(%rsp), %rcx
  mov 136(%rsp), %rdx
  mov 144(%rsp), %r8
  mov 152(%rsp), %r9
  mov 160(%rsp), %r11
  add $168, %rsp
  .cfi_adjust_cfa_offset -168
  jmp *CONTEXT
end win32_enter_dll

function win32_note_calling_dll
  own_tls_offset win32_calling_dll, %rax
  mov CONTEXT, %r11
  mov 8(%r11), %r10
  mov %r10, %fs:(%rax)
  jmp *(%r11)
end win32_note_calling_dll

// Linux code leaves %gs alone.
function win32_leave_for_host
  jmp *CONTEXT
end win32_leave_for_host

function win32_return_zero
  xor %eax, %eax
  xorps %xmm0, %xmm0
  ret
end win32_return_zero
