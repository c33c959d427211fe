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
LEFT_OUT("glibc's has an FTSENT of another layout", fts_children, fts_close, fts_open, fts_read, fts_set)
LEFT_OUT("glibc has nothing like it", isastream, membarrier, stime)
LEFT_OUT("it is a part of musl's own start, or loader", __libc_start_main, _dl_debug_addr, _dl_debug_state)
LEFT_OUT("it is musl's inner name for something that glibc has under another", _IO_feof_unlocked, _IO_ferror_unlocked,
         _IO_getc_unlocked, _IO_putc_unlocked, ___environ, __fgetwc_unlocked, __fputwc_unlocked, __lgammal_r,
         __nl_langinfo, __optpos, __optreset, __setjmp, __strerror_l, __strtoimax_internal, __strtoumax_internal,
         _ns_flagdata, h_errno)
