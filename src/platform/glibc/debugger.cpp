// dlgraft's images hang off glibc's debugger interface as a further namespace, and are no part of its own list.
#include <cstring>

#include "arch/native.h"
#include "os/file.h"
#include "os/jit_interface.h"
#include "platform/glibc/export_table.h"
#include "platform/glibc/generated_library.h"
#include "platform/glibc/state.h"

namespace dlgraft::platform {
namespace {

// A library that glibc maps and then drops again, as it needs a file that cannot exist.
struct FailingLibrary {
  static constexpr char dependency[] = "/dev/null/dlgraft";

  elf::Header header = glibc::library_header(std::extent_v<decltype(segments)>);
  elf::ProgramHeader segments[3]{};
  elf::DynamicEntry dynamic[4]{};
  elf::Symbol null_symbol{};
  char strings[1 + sizeof dependency]{};

  FailingLibrary() {
    segments[0] = glibc::data_segment(elf::pt_load, 0, sizeof *this, glibc::largest_page);
    segments[1] = glibc::data_segment(elf::pt_dynamic, offsetof(FailingLibrary, dynamic), sizeof dynamic, 8);
    segments[2] = glibc::stack_segment;
    dynamic[0] = {elf::dt_needed, 1};
    dynamic[1] = {elf::dt_strtab, offsetof(FailingLibrary, strings)};
    dynamic[2] = {elf::dt_symtab, offsetof(FailingLibrary, null_symbol)};
    std::memcpy(strings + 1, dependency, sizeof dependency);
  }
};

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
  if (own.r_brk == 0) return;
  pointer_to<void()>(Address(own.r_brk))();
  if (os::is_jit_debugger_attached() && !arch::is_breakpoint_at(Address(own.r_brk))) {
    glibc::state.has_debugger_missed_a_change = true;
  }
}

bool has_debugger_missed_a_change() { return glibc::state.has_debugger_missed_a_change; }

// Of glibc's probes, the one after an unload makes gdb read every list. So glibc is given something to unload, which
// never gets far enough for gdb to show it.
void wake_debugger() noexcept try {
  glibc::state.has_debugger_missed_a_change = false;
  auto* const open = glibc::system_symbol<void*(const char*, int)>("dlopen");
  if (open == nullptr || glibc::state.is_list_torn) return;
  const FailingLibrary library;
  const auto file = os::File::in_memory("dlgraft-debugger-notice", std::as_bytes(std::span(&library, 1)));
  if (file && open(file->path_for_other_processes().c_str(), RTLD_LAZY) == nullptr) {
    glibc::system_symbol<char*()>("dlerror")();
  }
} catch (const std::bad_alloc&) {
  return;
}

}  // namespace dlgraft::platform
