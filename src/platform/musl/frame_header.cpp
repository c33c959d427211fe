// Unwinders find a module's .eh_frame through PT_GNU_EH_FRAME, and musl-gcc does not ask the linker for one. A program
// that holds dlgraft needs it, or nothing could be caught there. No flag can be asked of it, as cgo allows none that
// would do. So it is given a header without a table, with which unwinders search from the first record on.
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "arch/native.h"
#include "platform/musl/musl.h"

// A way into .eh_frame: an FDE for no code, after a CIE of its own, since a linker may move a CIE without its labels.
// mold takes no label there but this one of GCC's.
asm(R"(
  .pushsection .text
.Lno_code:
  .long 0
  .popsection
  .pushsection .eh_frame, "a"
.Lown_cie:
  .long 16, 0
  .byte 1
  .asciz "zR"
  .byte 1, 0x78, 16, 1, 0x1b, 0, 0, 0
  .globl __EH_FRAME_BEGIN__
  .hidden __EH_FRAME_BEGIN__
__EH_FRAME_BEGIN__:
  .long 16, . - .Lown_cie, .Lno_code - ., 4, 0
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] const uint32_t __EH_FRAME_BEGIN__[];

namespace dlgraft::platform {
namespace {

struct [[gnu::packed]] FrameHeader {
  uint8_t version = 1;
  uint8_t records_encoding = 0;   // DW_EH_PE_absptr
  uint8_t count_encoding = 0xff;  // DW_EH_PE_omit
  uint8_t table_encoding = 0xff;
  const void* records = nullptr;
};

constinit FrameHeader frame_header;
constinit std::array<elf::ProgramHeader, 32> extended_headers{};

// A record is its length, then zero for a CIE, or for an FDE the distance back to its CIE. A CIE goes on with its
// version and its augmentation.
bool is_cie(const uint32_t* record) { return record[1] == 0 && std::memcmp(record + 2, "\1z", 2) == 0; }

// The CIE of the record that ends at `end`, or null if none does.
const uint32_t* cie_before(const uint32_t* end, const uint32_t* lowest) {
  constexpr size_t most_words = 16 << 10;
  for (size_t words = 3; words <= std::min<size_t>(most_words, static_cast<size_t>(end - lowest)); ++words) {
    const uint32_t* const record = end - words;
    if (record[0] != (words - 1) * sizeof *record) continue;
    const size_t back = record[1] == 0 ? 0 : record[1] / sizeof *record - 1;
    if (back <= static_cast<size_t>(record - lowest) && is_cie(record - back)) return record - back;
  }
  return nullptr;
}

// Nothing marks the start of the section, so this walks back from CIE to CIE.
const uint32_t* first_frame_record(const elf::PhdrInfo& program) {
  const uint32_t* first = __EH_FRAME_BEGIN__;
  for (const elf::ProgramHeader& header : std::span(program.dlpi_phdr, program.dlpi_phnum)) {
    const Address start(program.dlpi_addr + header.p_vaddr);
    if (header.p_type != elf::pt_load || address_of(first) - start >= header.p_memsz) continue;
    while (const uint32_t* const earlier = cie_before(first, pointer_to<const uint32_t>(start))) first = earlier;
  }
  return first;
}

void extend_headers() {
  const elf::PhdrInfo program = musl::program_info();
  frame_header.records = first_frame_record(program);
  const uint64_t place = address_of(&frame_header).value - program.dlpi_addr;
  *std::copy_n(program.dlpi_phdr, program.dlpi_phnum, extended_headers.begin()) = {
      elf::pt_gnu_eh_frame, elf::pf_r, 0, place, place, sizeof frame_header, sizeof frame_header, 1};
}

}  // namespace

void musl::add_frame_header(elf::PhdrInfo& program) {
  bool holds_dlgraft = false;
  for (const elf::ProgramHeader& header : std::span(program.dlpi_phdr, program.dlpi_phnum)) {
    if (header.p_type == elf::pt_gnu_eh_frame) return;
    holds_dlgraft |=
        header.p_type == elf::pt_load && program.dlpi_addr + header.p_vaddr == arch::own_elf_header().value;
  }
  if (!holds_dlgraft || program.dlpi_phnum >= extended_headers.size()) return;
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, extend_headers);
  program.dlpi_phdr = extended_headers.data();
  ++program.dlpi_phnum;
}

}  // namespace dlgraft::platform
