// Unwinders find a module's .eh_frame through PT_GNU_EH_FRAME, and musl-gcc does not ask the linker for one. A program
// that holds dlgraft needs it, or nothing could be caught there. No flag can be asked of it, as cgo allows none that
// would do. So it is given a header without a table, with which unwinders search from the first record on.
#include <pthread.h>

#include <algorithm>
#include <array>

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

// The linker merges equal CIEs into the first, so the FDEs lead back to the start of the program's own records. A
// record is its length, then for an FDE the distance back to its CIE.
const uint32_t* first_frame_record() {
  const uint32_t* first = __EH_FRAME_BEGIN__;
  for (const uint32_t* start = nullptr; std::exchange(start, first) != first;) {
    for (const uint32_t* record = start; record[0] != 0; record += 1 + record[0] / sizeof *record) {
      if (record[1] != 0) first = std::min(first, record + 1 - record[1] / sizeof *record);
    }
  }
  return first;
}

void extend_headers() {
  const elf::PhdrInfo program = musl::program_info();
  frame_header.records = first_frame_record();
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
