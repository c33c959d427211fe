/* What a host needs, beyond dlgraft.h, to work with Windows DLLs. docs/windows.md is the guide. */
#ifndef DLGRAFT_WINDOWS_H
#define DLGRAFT_WINDOWS_H

#include <dlgraft/dlgraft.h>

/* Windows' calling convention. Every pointer to a function of a DLL needs it, and every function that a DLL calls:
 *   typedef int (DLGRAFT_WINAPI *add_function)(int, int); */
#if defined(__x86_64__) && !defined(_WIN32)
#define DLGRAFT_WINAPI __attribute__((ms_abi))
#else
#define DLGRAFT_WINAPI
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* As dlgraft_get_symbol, for the export with this ordinal. */
DLGRAFT_API void* dlgraft_get_ordinal(dlgraft_library* library, uint32_t ordinal, dlgraft_error** error);

/* Makes a function that a DLL handed out, in a vtable for example, as safe to call from any thread as an export is.
 * The result lasts as long as that DLL. A pointer that is not into a DLL's code is returned as it is. */
DLGRAFT_API void* dlgraft_wrap_dll_function(void* function, dlgraft_error** error);

/* Makes a DLGRAFT_WINAPI function of the host safe for a DLL to call: on ARM64 it would otherwise be free to destroy
 * the register that holds the TEB. The result lasts for ever. The function must not be variadic, and on ARM64 its
 * arguments may take up to 128 bytes of stack. */
DLGRAFT_API void* dlgraft_wrap_callback(void* function, dlgraft_error** error);

/* Gives the calling thread its TEB and TLS, and tells the loaded DLLs of it, as its first call to an export would.
 * On x86-64 the thread can then call any function of a DLL directly. On ARM64, use dlgraft_wrap_dll_function. */
DLGRAFT_API void dlgraft_attach_thread(void);

/* What GetLastError would return in the calling thread. */
DLGRAFT_API uint32_t dlgraft_last_windows_error(void);

/* An import that nothing provides. Calling it is a fatal error. The strings last as long as the library. It may
 * gain members at the end. */
typedef struct dlgraft_missing_import {
  const char* importer; /* the path of the DLL that imports it */
  const char* dll;      /* "USER32.dll" */
  const char* name;     /* "MessageBoxA", or "#3" for an ordinal */
} dlgraft_missing_import;

/* Visits the missing imports of a DLL and of the DLLs that it needs, until `visit` returns false. */
typedef bool (*dlgraft_missing_import_visitor)(const dlgraft_missing_import* import, void* context);
DLGRAFT_API dlgraft_status dlgraft_list_missing_imports(dlgraft_library* library, dlgraft_missing_import_visitor visit,
                                                        void* context);

/* Makes missing imports fail the load, with DLGRAFT_ERROR_UNRESOLVED_IMPORT, before any code runs. */
DLGRAFT_API dlgraft_status dlgraft_options_refuse_missing_imports(dlgraft_options* options);

/* For diagnosis: a call to a missing import writes a line to standard error and returns zero, where it would be fatal.
 * One run then shows all that a DLL needs. Zero may be a wrong answer, on which the DLL crashes or computes wrongly. */
DLGRAFT_API dlgraft_status dlgraft_options_log_missing_imports(dlgraft_options* options);

/* The function or data of Windows that a DLL would import if the options replaced nothing, such as "SetLastError" of
 * "kernel32.dll". It is for a host's replacement to call, through a DLGRAFT_WINAPI pointer. `caller` may be NULL,
 * except for LoadLibrary, GetProcAddress and their kin: they then act for that DLL, and last as long as it does. */
DLGRAFT_API void* dlgraft_get_windows_function(const char* dll, const char* name, dlgraft_library* caller,
                                               dlgraft_error** error);

#ifdef __cplusplus
}
#endif

#endif
