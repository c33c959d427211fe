#include <malloc.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstring>

#include "platform/platform.h"

// Weak, so that it brings no second malloc into a static program.
extern "C" [[gnu::weak]] void* __libc_malloc(size_t size);

namespace dlgraft::platform {

const SystemProfile& native_profile() { return glibc_profile; }

const char* describe_errno(int error_number) { return strerrordesc_np(error_number); }

void start_allocator() {
  void* (*const volatile in_use)(size_t) = &malloc;
  if (in_use != &__libc_malloc) free(in_use(1));
}

void trim_heap() { malloc_trim(0); }

int statx(int folder, const char* path, int flags, unsigned mask, struct ::statx* result) {
  return ::statx(folder, path, flags, mask, result);
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  return ::renameat2(from_folder, from, to_folder, to, flags);
}

// A library's own finaliser tells glibc, with __cxa_finalize.
Address handler_function(std::string_view /*name*/) { return {}; }
void retire_handlers(Address /*start*/, Address /*end*/) {}

}  // namespace dlgraft::platform
