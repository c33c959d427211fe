/* Calls to and from a Windows DLL, for a language whose foreign-function interface knows only the host's calling
 * convention. docs/windows.md has an example. Adapters are made with the system's libffi.so.8, which dlgraft loads when
 * the first one is asked for. A Windows host needs none, and has none. */
#ifndef DLGRAFT_ADAPTER_H
#define DLGRAFT_ADAPTER_H

#include <dlgraft/dlgraft.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dlgraft_adapter dlgraft_adapter;

typedef enum dlgraft_adapter_kind {
  /* For a function of a DLL. The host calls the adapter with its own convention, from any thread. */
  DLGRAFT_ADAPT_FUNCTION = 1,
  /* The same, as a guarded call. The adapter takes a dlgraft_error** before the function's own arguments. If an
   * exception leaves the DLL, it stores the error there and returns zeros. */
  DLGRAFT_ADAPT_GUARDED_FUNCTION = 2,
  /* For a function of the host. A DLL calls the adapter with Windows' convention. */
  DLGRAFT_ADAPT_CALLBACK = 3
} dlgraft_adapter_kind;

/* `signature` is the type of the result, then those of the arguments in parentheses, as in "I(IPI)":
 *
 *   b h i q   signed integers of 8, 16, 32 and 64 bits; Windows' long is i
 *   B H I Q   unsigned ones; Windows' wchar_t is H
 *   f d P v   float, double, any pointer, and void as the result
 *   {id4B}    a structure by value; in it, a count before a type makes an array
 *   ...       comes before the variadic arguments of this call, as in "i(PP...di)"
 *
 * The limits are 1,024 arguments, structures nested 16 deep, and 65,536 members in all. A callback is never variadic,
 * and its arguments may take 128 bytes. Each counts as 8 bytes at least, and as 32 at most. */
DLGRAFT_API dlgraft_adapter* dlgraft_adapter_new(dlgraft_adapter_kind kind, void* function, const char* signature,
                                                 dlgraft_error** error);
/* The function to call, or to give to a DLL. It lasts as long as the adapter. An adapter keeps no library loaded. */
DLGRAFT_API void* dlgraft_adapter_address(const dlgraft_adapter* adapter);
/* NULL is allowed. */
DLGRAFT_API void dlgraft_adapter_free(dlgraft_adapter* adapter);

#ifdef __cplusplus
}
#endif

#endif
