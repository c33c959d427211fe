// What a program that links dlgraft says of itself in ELF notes, which outlast `strip`, and the layout of the export
// table that they lead to. A report reads both from the program's file, so they are the same for every platform and
// CPU.
#pragma once

#include "elf/format.h"

#define DLGRAFT_NOTE_OWNER "dlgraft"
// Its word is the signed distance from that word to the program's StaticExports.
#define DLGRAFT_NOTE_STATIC_EXPORTS 0x10
// The program was linked without the PE backend. The word is zero.
#define DLGRAFT_NOTE_NO_PE_BACKEND 0x11

// Adds a note whose descriptor is one 32-bit word, given as an expression for the assembler.
#define DLGRAFT_HOST_NOTE(type, word) DLGRAFT_HOST_NOTE_OF_NUMBER(type, word)
#define DLGRAFT_HOST_NOTE_OF_NUMBER(type, word)                                                                  \
  asm(".pushsection .note.dlgraft, \"a\", %note; .balign 4; .long 8, 4, " #type "; .asciz \"" DLGRAFT_NOTE_OWNER \
      "\"; .long " word "; .popsection")
static_assert(sizeof DLGRAFT_NOTE_OWNER == 8);

namespace dlgraft::platform {

// Takes the place of a part of the C runtime: an ELF image, linked at 0, whose absolute symbols lie in the program.
// dlgraft-static-exports writes these.
struct StandIn {
  static constexpr uint16_t header_count = 2;
  const char* soname;
  const elf::ProgramHeader* headers;  // the image starts with them
};

struct StaticExports {
  const StandIn* libraries;  // up to one with no soname
  // The IRELATIVE relocations of a program with no dynamic section, which fill in some of the symbols at its start.
  const elf::Rela* ifuncs;
  const elf::Rela* ifuncs_end;
};

}  // namespace dlgraft::platform
