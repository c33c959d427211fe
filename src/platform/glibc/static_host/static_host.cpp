// Joins the loader to a static program's C library and unwinder. dlgraft-static.pc has the linker flags for it.
#include "platform/glibc/export_table.h"
#include "runtime/state.h"

using dlgraft::platform::glibc::ExportTable;

extern "C" {

extern const dlgraft::platform::StandIn dlgraft_static_libraries[];

// The linker defines these two only for a program that is not position-independent.
[[gnu::weak, gnu::visibility("hidden")]] extern const dlgraft::elf::Rela __rela_iplt_start[], __rela_iplt_end[];
[[gnu::used]] extern constinit const dlgraft::platform::StaticExports dlgraft_static_exports{
    dlgraft_static_libraries, __rela_iplt_start, __rela_iplt_end};
DLGRAFT_HOST_NOTE(DLGRAFT_NOTE_STATIC_EXPORTS, "dlgraft_static_exports - .");

[[gnu::weak]] extern char _dl_stack_used[], _dl_stack_user[], _dl_stack_cache_lock[];
[[gnu::weak]] extern const char _thread_db_pthread_list[];
[[gnu::weak]] extern pthread_mutex_t _dl_load_write_lock;
[[gnu::weak]] extern r_debug_extended _r_debug_extended;
[[gnu::weak]] void _dl_debug_state();

constinit ExportTable dlgraft_static_host{.libraries = dlgraft_static_libraries,
                                          .threads_with_own_stacks = _dl_stack_used,
                                          .threads_with_given_stacks = _dl_stack_user,
                                          .thread_list_lock = _dl_stack_cache_lock,
                                          .thread_link_field = _thread_db_pthread_list,
                                          .module_list_lock = &_dl_load_write_lock,
                                          .debug = &_r_debug_extended,
                                          .debugger_breakpoint = _dl_debug_state};

int __real__dl_find_object(void* address, dlgraft::elf::FoundObject* result);

// A static program has no GOT slot to redirect, so the linker sends the unwinder here. It sends dlgraft's own fallback
// here too.
int __wrap__dl_find_object(void* address, dlgraft::elf::FoundObject* result) {
  const dlgraft::runtime::ReadSection reading;
  const dlgraft::runtime::ImageRange* image = dlgraft::runtime::state.addresses.find(dlgraft::address_of(address));
  const bool is_loaded_elf = image != nullptr && image->elf != nullptr;
  return is_loaded_elf ? dlgraft::runtime::find_object(address, result) : __real__dl_find_object(address, result);
}
}
