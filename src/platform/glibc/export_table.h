// What a statically linked program has in place of the system loader's tables. libdlgraft-static.a supplies it.
#pragma once

#include <link.h>
#include <pthread.h>

#include "elf/format.h"

namespace dlgraft::platform::glibc {

struct ExportTable {
  // A stand-in for libc.so.6 or the like: an ELF image, linked at 0, whose absolute symbols lie in the program.
  struct Library {
    static constexpr uint16_t header_count = 2;
    const char* soname;
    const elf::ProgramHeader* headers;  // the image starts with them
  };

  const Library* libraries;  // up to one with no soname
  // glibc's own variables. Any is null where this libc.a lacks it.
  void* threads_with_own_stacks;
  void* threads_with_given_stacks;
  void* thread_list_lock;
  const void* thread_link_field;
  pthread_mutex_t* module_list_lock;
  r_debug_extended* debug;
  void (*debugger_breakpoint)();
};

}  // namespace dlgraft::platform::glibc

// Empty unless the program was linked with dlgraft-static.
extern "C" [[gnu::visibility("hidden")]] dlgraft::platform::glibc::ExportTable dlgraft_static_host;
