// The libraries that dlgraft itself writes for glibc to open. Each is a structure that starts with its ELF header and
// its program headers, and has no code.
#pragma once

#include "arch/native.h"
#include "elf/dl_abi.h"

namespace dlgraft::platform::glibc {

inline elf::Header library_header(uint16_t segment_count) {
  elf::Header header = elf::header_for(elf::et_dyn, arch::native().elf_machine);
  header.e_phoff = sizeof header;
  header.e_phentsize = sizeof(elf::ProgramHeader);
  header.e_phnum = segment_count;
  return header;
}

// A writable segment, at the same place in the file and in memory.
constexpr elf::ProgramHeader data_segment(uint32_t type, uint64_t start, uint64_t size, uint64_t alignment) {
  return {type, elf::pf_r | elf::pf_w, start, start, start, size, size, alignment};
}
inline constexpr uint64_t largest_page = uint64_t{64} << 10;
// Without it, glibc would make every stack executable.
inline constexpr elf::ProgramHeader stack_segment = data_segment(elf::pt_gnu_stack, 0, 0, 16);

// Whether a module is one that claim_spare_tls() has made, in any copy of dlgraft.
bool is_spare_tls_library(const elf::PhdrInfo& module);

}  // namespace dlgraft::platform::glibc
