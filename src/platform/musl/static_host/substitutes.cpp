// What a static host's export table offers in place of functions that the program's toolchain may lack.
// musl_exports.py says which stands for which.
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

extern "C" {

// ---- What musl has gained since 1.2.3, the oldest that a program may be linked with. ----

long dlgraft_static_statx(int folder, const char* path, int flags, unsigned mask, void* result) {
  return syscall(SYS_statx, folder, path, flags, mask, result);
}

long dlgraft_static_renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  return syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

long dlgraft_static_preadv2(int descriptor, const iovec* parts, int count, off_t offset, int flags) {
  if (flags == 0) return offset == -1 ? readv(descriptor, parts, count) : preadv(descriptor, parts, count, offset);
  return syscall(SYS_preadv2, descriptor, parts, count, offset, 0L, flags);
}

long dlgraft_static_pwritev2(int descriptor, const iovec* parts, int count, off_t offset, int flags) {
  if (flags == 0) return offset == -1 ? writev(descriptor, parts, count) : pwritev(descriptor, parts, count, offset);
  return syscall(SYS_pwritev2, descriptor, parts, count, offset, 0L, flags);
}

long dlgraft_static_posix_getdents(int descriptor, void* buffer, size_t size, int flags) {
  if (flags != 0) return errno = EOPNOTSUPP, -1;
  return syscall(SYS_getdents64, descriptor, buffer, size < INT_MAX ? size : INT_MAX);
}

// ---- libgcc takes a whole .eh_frame in these, and LLVM's unwinder a single record. ----

void __register_frame(void* frames);
void __deregister_frame(void* frames);
[[gnu::weak]] void __unw_add_dynamic_eh_frame_section(void* frames);
[[gnu::weak]] void __unw_remove_dynamic_eh_frame_section(void* frames);

void dlgraft_static_register_frame(void* frames) {
  (&__unw_add_dynamic_eh_frame_section != nullptr ? __unw_add_dynamic_eh_frame_section : __register_frame)(frames);
}

void dlgraft_static_deregister_frame(void* frames) {
  (&__unw_remove_dynamic_eh_frame_section != nullptr ? __unw_remove_dynamic_eh_frame_section
                                                     : __deregister_frame)(frames);
}
}
