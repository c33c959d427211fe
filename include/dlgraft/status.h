/* Why a call failed. The numbers are part of the ABI: new ones are only ever appended. */
#ifndef DLGRAFT_STATUS_H
#define DLGRAFT_STATUS_H

typedef enum dlgraft_status {
  DLGRAFT_OK = 0,
  DLGRAFT_ERROR_INVALID_ARGUMENT = 1,
  DLGRAFT_ERROR_OUT_OF_MEMORY = 2,
  DLGRAFT_ERROR_SYSTEM = 3,              /* a system call failed for a reason not listed here */
  DLGRAFT_ERROR_FILE_NOT_FOUND = 4,      /* the library that was asked for */
  DLGRAFT_ERROR_MISSING_DEPENDENCY = 5,  /* a library that it needs */
  DLGRAFT_ERROR_PERMISSION_DENIED = 6,   /* file modes, a noexec mount, or the system's policy */
  DLGRAFT_ERROR_BAD_IMAGE = 7,           /* damaged, cut short, or not a library at all */
  DLGRAFT_ERROR_WRONG_ARCHITECTURE = 8,  /* another CPU, or 32-bit */
  DLGRAFT_ERROR_UNSUPPORTED = 9,         /* a sound image that needs something dlgraft lacks */
  DLGRAFT_ERROR_LIMIT_EXCEEDED = 10,     /* beyond one of the documented limits */
  DLGRAFT_ERROR_SYMBOL_NOT_FOUND = 11,   /* a lookup found nothing */
  DLGRAFT_ERROR_UNRESOLVED_IMPORT = 12,  /* an image needs symbols that nothing provides */
  DLGRAFT_ERROR_VERSION_NOT_FOUND = 13,  /* an image needs a symbol version that its dependency lacks */
  DLGRAFT_ERROR_IMPORT_DENIED = 14,      /* an image needs host symbols that are off the allow-list */
  DLGRAFT_ERROR_POLICY_CONFLICT = 15,    /* already loaded under another import policy */
  DLGRAFT_ERROR_STATIC_TLS = 16,         /* no room for initial-exec TLS */
  DLGRAFT_ERROR_INITIALIZER_FAILED = 17, /* an initialiser threw, or DllMain returned FALSE */
  DLGRAFT_ERROR_EXCEPTION = 18           /* an exception left a DLL in a guarded call, or as it loaded */
} dlgraft_status;

#endif
