// Names that stand for others, and those that are left out.
#include "bridge/rows.h"

// glibc has POSIX's meaning under another name.
BRIDGE_ALIAS(basename, __xpg_basename)
BRIDGE_ALIAS(getopt, __posix_getopt)
BRIDGE_ALIAS(setjmp, _setjmp)
BRIDGE_ALIAS(sigpause, __xpg_sigpause)
BRIDGE_ALIAS(sigsetjmp, __sigsetjmp)
BRIDGE_ALIAS(strerror_r, __xpg_strerror_r)
#define STANDARD_SCANNER(name) BRIDGE_ALIAS(name, __isoc99_##name) BRIDGE_ALIAS(v##name, __isoc99_v##name)
STANDARD_SCANNER(scanf)
STANDARD_SCANNER(fscanf)
STANDARD_SCANNER(sscanf)
STANDARD_SCANNER(wscanf)
STANDARD_SCANNER(fwscanf)
STANDARD_SCANNER(swscanf)

BRIDGE_ALIAS(fpurge, __fpurge)
BRIDGE_ALIAS(getdents, getdents64)
BRIDGE_ALIAS(posix_close, close)
BRIDGE_ALIAS(pow10, exp10)
BRIDGE_ALIAS(pow10f, exp10f)
BRIDGE_ALIAS(pow10l, exp10l)
BRIDGE_ALIAS(res_init, __res_init)
// What musl has gained since 1.2.3.
BRIDGE_ALIAS(preadv2, preadv2)
BRIDGE_ALIAS(pwritev2, pwritev2)
BRIDGE_ALIAS(renameat2, renameat2)
BRIDGE_ALIAS(statx, statx)

LEFT_OUT("struct utmpx has another layout in glibc", getutent, getutid, getutline, getutxent, getutxid, getutxline,
         pututline, pututxline, updwtmp, updwtmpx)
LEFT_OUT("it reads musl's own streams", __freadahead, __freadptr, __freadptrinc, __fseterr, fgetln)
LEFT_OUT("glibc's getopt starts again when optind is zero", optreset)
