// musl's record for debuggers has no room for a further namespace, and its list none for a module that it has not
// loaded. So the program's DT_DEBUG is pointed at a record that has the same list, and then dlgraft's.
#include <algorithm>

#include "os/memory.h"
#include "platform/musl/musl.h"

namespace dlgraft::platform {
namespace {

using musl::DebugRecord;

constexpr int version_with_namespaces = 2;

constinit DebugRecord extended_record{};
constinit DebugRecord own_record{};
constinit bool has_tried_to_join = false;

// musl's loader has made the program's RELRO read-only. In a static program nobody has.
void write_to_program(const uint64_t& word, uint64_t value) {
  const elf::PhdrInfo program = musl::program_info();
  const Address page = align_down(address_of(&word), os::page_size());
  bool is_writable = false;
  bool is_sealed = false;
  for (const elf::ProgramHeader& header : std::span(program.dlpi_phdr, program.dlpi_phnum)) {
    const Address start(program.dlpi_addr + header.p_vaddr);
    if (address_of(&word) - start >= header.p_memsz) continue;
    is_writable |= header.p_type == elf::pt_load && (header.p_flags & elf::pf_w) != 0;
    is_sealed |= header.p_type == elf::pt_gnu_relro && page < align_down(start + header.p_memsz, os::page_size());
  }
  const os::MemoryRange range(pointer_to<std::byte>(page), os::page_size());
  if (!is_writable || (is_sealed && !os::protect(range, os::read_write))) return;
  const_cast<uint64_t&>(word) = value;
  if (is_sealed) (void)os::protect(range, os::read_only);
}

void join_records(std::span<const elf::DynamicEntry> program) {
  const auto entry = std::ranges::find(program, elf::dt_debug, &elf::DynamicEntry::d_tag);
  DebugRecord* first = dlgraft_static_host.debug;
  if (entry != program.end()) {
    // Another copy of dlgraft may have put its record there.
    if (entry->d_val != 0) first = pointer_to<DebugRecord>(Address(entry->d_val));
    if (first != nullptr && first->version < version_with_namespaces) {
      extended_record = {version_with_namespaces, first->first,       first->breakpoint,
                         DebugRecord::consistent, first->loader_base, {}};
      first = &extended_record;
    }
    if (entry->d_val != address_of(first).value) write_to_program(entry->d_val, address_of(first).value);
  }
  if (first == nullptr) return;
  own_record = {version_with_namespaces, nullptr,    first->breakpoint, DebugRecord::consistent,
                first->loader_base,      first->next};
  first->next = &own_record;
}

}  // namespace

// A debugger keeps a breakpoint on the record's function, and reads the lists again when it is hit.
void tell_debugger(ListState state, elf::LinkMap* first, std::span<const elf::DynamicEntry> program) {
  if (!std::exchange(has_tried_to_join, true)) join_records(program);
  own_record.first = first;
  own_record.state = state == ListState::adding     ? DebugRecord::adding
                     : state == ListState::removing ? DebugRecord::removing
                                                    : DebugRecord::consistent;
  if (own_record.breakpoint != nullptr) own_record.breakpoint();
}

// musl has no probes.
bool has_debugger_missed_a_change() { return false; }
void wake_debugger() noexcept {}

}  // namespace dlgraft::platform
