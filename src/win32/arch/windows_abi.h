// How this machine's Windows code calls and is called, and where it finds its thread's TEB.
//
// Each architecture defines:
//   WINAPI                          marks a function, or a pointer to one, that has the Windows convention
//   WINAPI_DEFINITION               the same, on the definition of an adapter
//   WINDOWS_VARIADIC_STUB(a, b)     assembly for a variadic function `a`, which lays all its arguments out as one
//                                   array of 8-byte slots and calls the WINAPI function `b` with that array
//   libffi_host_abi                 libffi's number for the convention of Linux, and
//   libffi_windows_abi              for that of Windows
//   host_code_destroys_teb          whether Linux code may overwrite the pointer to the TEB
//   teb_register()                  what host code may destroy of the pointer to the TEB, and
//   restore_teb_register(value)     the way to put it back before Windows code runs again
#pragma once

#if defined(__x86_64__)
#include "win32/arch/x86_64/native/windows_abi.h"
#elif defined(__aarch64__)
#include "win32/arch/aarch64/native/windows_abi.h"
#endif

namespace dlgraft::arch {

// Makes `teb` the calling thread's, once. False if the system refuses.
bool install_teb(void* teb);

}  // namespace dlgraft::arch
