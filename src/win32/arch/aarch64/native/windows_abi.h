// Windows on ARM64 calls as Linux does, with two differences. The TEB is in x18, which Linux code may overwrite (but
// not dlgraft's own, which is compiled with -ffixed-x18). And a variadic function takes even doubles in x0 to x7.
#pragma once

#define WINAPI
#define WINAPI_DEFINITION

// Pushes the eight register arguments just below the others.
#define WINDOWS_VARIADIC_STUB(stub, handler)                            \
  ".pushsection .text\n.balign 4\n"                                     \
  ".globl " stub "\n.hidden " stub "\n.type " stub ", %function\n" stub \
  ":\n"                                                                 \
  ".cfi_startproc\n"                                                    \
  "hint 34\n" /* bti c */                                               \
  "stp x29, x30, [sp, -80]!\n"                                          \
  ".cfi_def_cfa_offset 80\n"                                            \
  ".cfi_offset x29, -80\n"                                              \
  ".cfi_offset x30, -72\n"                                              \
  "mov x29, sp\n"                                                       \
  "stp x0, x1, [sp, 16]\n"                                              \
  "stp x2, x3, [sp, 32]\n"                                              \
  "stp x4, x5, [sp, 48]\n"                                              \
  "stp x6, x7, [sp, 64]\n"                                              \
  "add x0, sp, 16\n"                                                    \
  "bl " handler                                                         \
  "\n"                                                                  \
  "ldp x29, x30, [sp], 80\n"                                            \
  ".cfi_def_cfa_offset 0\n"                                             \
  ".cfi_restore x29\n"                                                  \
  ".cfi_restore x30\n"                                                  \
  "ret\n"                                                               \
  ".cfi_endproc\n"                                                      \
  ".size " stub ", . - " stub "\n.popsection"

namespace dlgraft::arch {

inline constexpr int libffi_host_abi = 1;     // FFI_SYSV
inline constexpr int libffi_windows_abi = 2;  // FFI_WIN64

inline constexpr bool host_code_destroys_teb = true;

inline void* teb_register() {
  void* teb = nullptr;
  asm volatile("mov %0, x18" : "=r"(teb) : : "memory");
  return teb;
}

inline void restore_teb_register(void* teb) { asm volatile("mov x18, %0" : : "r"(teb) : "memory"); }

}  // namespace dlgraft::arch
