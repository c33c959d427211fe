/* Exceptions that come out of a Windows DLL. docs/windows-exceptions.md is the guide. */
#ifndef DLGRAFT_EXCEPTIONS_H
#define DLGRAFT_EXCEPTIONS_H

#include <dlgraft/dlgraft.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Calls `function(argument)`, a function of the host that calls DLLs. If an exception comes out of one, the DLLs'
 * frames are unwound and the result is DLGRAFT_ERROR_EXCEPTION. The message gives the exception's code or C++ type,
 * and a backtrace. `function` is then left as by longjmp: its own destructors do not run. Guarded calls nest.
 *
 * Outside a guarded call, such an exception is a fatal error. */
DLGRAFT_API dlgraft_status dlgraft_guarded_call(void (*function)(void*), void* argument, dlgraft_error** error);

/* The Windows code of the exception that last ended a guarded call, or a DllMain, in the calling thread; else 0.
 * A C++ exception has 0xE06D7363 from MSVC and 0x20474343 from MinGW. */
DLGRAFT_API uint32_t dlgraft_last_exception_code(void);

/* While enabled, a fault in a DLL's code becomes a structured exception, as on Windows. That takes handlers for
 * SIGSEGV, SIGBUS, SIGILL, SIGFPE and SIGTRAP, in the whole process. The earlier handlers still get every signal that
 * is not a DLL's fault, and every fault that nothing handles. It is off at first. */
DLGRAFT_API dlgraft_status dlgraft_set_hardware_exceptions(bool enabled, dlgraft_error** error);

#ifdef __cplusplus
}
#endif

#endif
