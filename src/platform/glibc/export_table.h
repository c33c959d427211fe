// What a statically linked program has in place of the system loader's tables. libdlgraft-static.a supplies it.
#pragma once

#include <link.h>
#include <pthread.h>

#include "platform/host_notes.h"

namespace dlgraft::platform::glibc {

struct ExportTable {
  const StandIn* libraries;  // up to one with no soname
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
