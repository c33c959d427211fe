// What a statically linked program has in place of the system loader's tables. libdlgraft-static.a supplies it.
#pragma once

#include "elf/dl_abi.h"
#include "platform/host_notes.h"

namespace dlgraft::platform::musl {

// r_debug as debuggers read it. musl's own is of version 1, and ends before `next`.
struct DebugRecord {
  enum State : int { consistent, adding, removing };

  int version;
  elf::LinkMap* first;
  void (*breakpoint)();
  State state;
  uint64_t loader_base;
  DebugRecord* next;
};

struct ExportTable {
  const StandIn* libraries;  // up to one with no soname
  int* thread_list_lock;
  DebugRecord* debug;
};

}  // namespace dlgraft::platform::musl

// Empty unless the program was linked with dlgraft-static.
extern "C" dlgraft::platform::musl::ExportTable dlgraft_static_host;
