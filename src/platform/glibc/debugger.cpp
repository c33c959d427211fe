// dlgraft's images hang off glibc's debugger interface as a further namespace, and are no part of its own list.
#include "platform/glibc/export_table.h"
#include "platform/glibc/state.h"

namespace dlgraft::platform {
namespace {

// Null if the program has none.
r_debug_extended* find_system_debug(std::span<const elf::DynamicEntry> program) {
  for (const elf::DynamicEntry& entry : program) {
    if (entry.d_tag == elf::dt_debug && entry.d_val != 0) return pointer_to<r_debug_extended>(Address(entry.d_val));
  }
  if (!has_export_table() || dlgraft_static_host.debug == nullptr) return nullptr;
  // Without DT_DEBUG, debuggers find it by its symbol. glibc fills it in only when it first opens a library.
  dlgraft_static_host.debug->base.r_brk = address_of(dlgraft_static_host.debugger_breakpoint).value;
  return dlgraft_static_host.debug;
}

// glibc overwrites the link when dlmopen makes a namespace, so it is checked each time.
void chain_to(r_debug_extended& system, r_debug_extended& own) {
  r_debug_extended* tail = &system;
  for (; tail->r_next != nullptr; tail = tail->r_next) {
    if (tail->r_next == &own) return;
  }
  own.base.r_version = 2;
  own.base.r_brk = system.base.r_brk;
  own.base.r_ldbase = system.base.r_ldbase;
  own.r_next = nullptr;
  tail->r_next = &own;
  system.base.r_version = 2;
}

}  // namespace

// A debugger keeps a breakpoint on r_brk, and reads the lists again when it is hit.
void tell_debugger(ListState state, elf::LinkMap* first, std::span<const elf::DynamicEntry> program) {
  r_debug_extended*& system = glibc::state.system_debug;
  if (system == nullptr) system = find_system_debug(program);
  if (system == nullptr) return;
  r_debug& own = glibc::state.own_debug.base;
  own.r_map = reinterpret_cast<link_map*>(first);
  own.r_state = state == ListState::adding     ? r_debug::RT_ADD
                : state == ListState::removing ? r_debug::RT_DELETE
                                               : r_debug::RT_CONSISTENT;
  chain_to(*system, glibc::state.own_debug);
  if (own.r_brk != 0) pointer_to<void()>(Address(own.r_brk))();
}

}  // namespace dlgraft::platform
