// Joins the loader to a static program's C library and unwinder. dlgraft-static.pc has the linker flags for it.
#include "runtime/static_host.h"

#include "runtime/address_map.h"
#include "runtime/image_list.h"

using dlgraft::runtime::StaticHost;

extern "C" {

extern const StaticHost::Library dlgraft_static_libraries[];

[[gnu::weak]] extern char _dl_stack_used[], _dl_stack_user[], _dl_stack_cache_lock[];
[[gnu::weak]] extern const char _thread_db_pthread_list[];
[[gnu::weak]] extern r_debug_extended _r_debug_extended;
[[gnu::weak]] void _dl_debug_state();

constinit const StaticHost dlgraft_static_host{.libraries = dlgraft_static_libraries,
                                               .threads_with_own_stacks = _dl_stack_used,
                                               .threads_with_given_stacks = _dl_stack_user,
                                               .thread_list_lock = _dl_stack_cache_lock,
                                               .thread_link_field = _thread_db_pthread_list,
                                               .debug = &_r_debug_extended,
                                               .debugger_breakpoint = _dl_debug_state};

int __real__dl_find_object(void* address, dl_find_object* result);

// There is no GOT slot to redirect, so the linker sends the unwinder here. It sends dlgraft's own fallback here too.
int __wrap__dl_find_object(void* address, dl_find_object* result) {
  const dlgraft::runtime::ImageEntry* entry = dlgraft::runtime::image_at(dlgraft::address_of(address));
  const bool is_loaded_elf = entry != nullptr && entry->object != nullptr;
  return is_loaded_elf ? dlgraft::runtime::find_object(address, result) : __real__dl_find_object(address, result);
}
}
