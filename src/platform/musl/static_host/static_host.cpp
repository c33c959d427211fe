// Joins the loader to a static program's C library, unwinder and debugger. It is linked apart from the loader, and so
// knows only its public functions.
#include <dlgraft/dlfcn.h>

#include "platform/musl/export_table.h"

using dlgraft::platform::musl::DebugRecord;
using dlgraft::platform::musl::ExportTable;

extern "C" {

extern const dlgraft::platform::StandIn dlgraft_static_libraries[];

// musl has no IFUNCs.
[[gnu::used]] extern constinit const dlgraft::platform::StaticExports dlgraft_static_exports{dlgraft_static_libraries,
                                                                                             nullptr, nullptr};
DLGRAFT_HOST_NOTE(DLGRAFT_NOTE_STATIC_EXPORTS, "dlgraft_static_exports - .");

// Debuggers know these two by their names. They take the first module for the program.
[[gnu::noinline]] void _dl_debug_state() { asm volatile(""); }
static constinit dlgraft::elf::LinkMap program_map{0, "", nullptr, nullptr, nullptr};
constinit DebugRecord first_record asm("_r_debug"){2, &program_map, _dl_debug_state, DebugRecord::consistent,
                                                   0, nullptr};

[[gnu::weak]] extern int __thread_list_lock;

constinit ExportTable dlgraft_static_host{
    .libraries = dlgraft_static_libraries, .thread_list_lock = &__thread_list_lock, .debug = &first_record};

int dlgraft_unwinder_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* context);

// In place of musl's, which is weak, and knows only the program.
int dl_iterate_phdr(int (*visit)(dl_phdr_info*, size_t, void*), void* context) {
  return dlgraft_unwinder_iterate_phdr(visit, context);
}
}
