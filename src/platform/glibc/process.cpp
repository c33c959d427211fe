#include <malloc.h>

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

}  // namespace dlgraft::platform
