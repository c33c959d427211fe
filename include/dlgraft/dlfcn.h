/* glibc's dlopen family, served by dlgraft. The flags, the structures and the special handles are those of <dlfcn.h>
 * and <link.h>, some of which need _GNU_SOURCE. Code that dlgraft has loaded gets these under their plain names. */
#ifndef DLGRAFT_DLFCN_H
#define DLGRAFT_DLFCN_H

#include <dlgraft/dlgraft.h>

/* In a Windows host each function fails, and dlgraft_dlerror says so. */
#ifndef _WIN32
#include <dlfcn.h>
#include <link.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

DLGRAFT_API void* dlgraft_dlopen(const char* file, int mode);
DLGRAFT_API void* dlgraft_dlsym(void* handle, const char* name);
DLGRAFT_API void* dlgraft_dlvsym(void* handle, const char* name, const char* version);
DLGRAFT_API int dlgraft_dlclose(void* handle);
DLGRAFT_API char* dlgraft_dlerror(void);

/* Where <dlfcn.h> has declared Dl_info. */
#if defined(__USE_GNU) || (defined(RTLD_DI_LINKMAP) && (defined(_GNU_SOURCE) || defined(_BSD_SOURCE)))

/* What a <dlfcn.h> without namespaces lacks. */
#ifndef LM_ID_BASE
typedef long Lmid_t;
#define LM_ID_BASE 0
#define LM_ID_NEWLM (-1)
#define RTLD_DEEPBIND 0x8
enum { RTLD_DL_SYMENT = 1, RTLD_DL_LINKMAP = 2 };
enum {
  RTLD_DI_LMID = 1,
  RTLD_DI_SERINFO = 4,
  RTLD_DI_SERINFOSIZE = 5,
  RTLD_DI_ORIGIN = 6,
  RTLD_DI_TLS_MODID = 9,
  RTLD_DI_TLS_DATA = 10,
  RTLD_DI_PHDR = 11
};
typedef struct {
  char* dls_name;
  unsigned dls_flags;
} Dl_serpath;
typedef struct {
  size_t dls_size;
  unsigned dls_cnt;
  Dl_serpath dls_serpath[1];
} Dl_serinfo;
#endif

DLGRAFT_API void* dlgraft_dlmopen(Lmid_t space, const char* file, int mode);
DLGRAFT_API int dlgraft_dladdr(const void* address, Dl_info* info);
DLGRAFT_API int dlgraft_dladdr1(const void* address, Dl_info* info, void** extra, int flags);
DLGRAFT_API int dlgraft_dlinfo(void* handle, int request, void* result);
/* The host's modules, then the ELF images that dlgraft has loaded, in every namespace. */
DLGRAFT_API int dlgraft_dl_iterate_phdr(int (*visit)(struct dl_phdr_info* info, size_t size, void* context),
                                        void* context);
#endif

#ifdef __cplusplus
}
#endif

#endif
