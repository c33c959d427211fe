// Windows on x64 has a calling convention of its own, and keeps the TEB in gs, which Linux code leaves alone.
#pragma once

#define WINAPI __attribute__((ms_abi))
// GCC rebuilds its register tables whenever it moves between functions of the two conventions, which would double the
// time to compile the Windows runtime. It keeps separate tables for a function with another target. CMPXCHG16B is one
// that Windows itself requires.
#define WINAPI_DEFINITION __attribute__((ms_abi, target("cx16")))

// The caller has left room for the four register arguments just below the others.
#define WINDOWS_VARIADIC_STUB(stub, handler)                            \
  ".pushsection .text\n"                                                \
  ".globl " stub "\n.hidden " stub "\n.type " stub ", @function\n" stub \
  ":\n"                                                                 \
  ".cfi_startproc\n"                                                    \
  "mov %rcx, 8(%rsp)\n"                                                 \
  "mov %rdx, 16(%rsp)\n"                                                \
  "mov %r8, 24(%rsp)\n"                                                 \
  "mov %r9, 32(%rsp)\n"                                                 \
  "lea 8(%rsp), %rcx\n"                                                 \
  "sub $40, %rsp\n"                                                     \
  ".cfi_adjust_cfa_offset 40\n"                                         \
  "call " handler                                                       \
  "\n"                                                                  \
  "add $40, %rsp\n"                                                     \
  ".cfi_adjust_cfa_offset -40\n"                                        \
  "ret\n"                                                               \
  ".cfi_endproc\n"                                                      \
  ".size " stub ", . - " stub "\n.popsection"

namespace dlgraft::arch {

inline constexpr int libffi_host_abi = 2;     // FFI_UNIX64
inline constexpr int libffi_windows_abi = 3;  // FFI_WIN64

inline constexpr bool host_code_destroys_teb = false;
inline void* teb_register() { return nullptr; }
inline void restore_teb_register(void*) {}

}  // namespace dlgraft::arch
