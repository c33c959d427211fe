/* glibc's dlopen family, served by dlgraft. The flags, the structures and the special handles are those of <dlfcn.h>
 * and <link.h>, some of which need _GNU_SOURCE. Code that dlgraft has loaded gets these under their plain names. */
#ifndef DLGRAFT_DLFCN_H
#define DLGRAFT_DLFCN_H

#include <dlfcn.h>
#include <dlgraft/dlgraft.h>
#include <link.h>

#ifdef __cplusplus
extern "C" {
#endif

DLGRAFT_API void* dlgraft_dlopen(const char* file, int mode);
DLGRAFT_API void* dlgraft_dlsym(void* handle, const char* name);
DLGRAFT_API void* dlgraft_dlvsym(void* handle, const char* name, const char* version);
DLGRAFT_API int dlgraft_dlclose(void* handle);
DLGRAFT_API char* dlgraft_dlerror(void);

#ifdef __USE_GNU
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
