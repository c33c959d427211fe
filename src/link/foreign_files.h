// Words for the files that get mistaken for libraries.
#pragma once

#include <string>

#include "elf/format.h"
#include "link/source.h"

namespace dlgraft::link {

// "it is a static archive ...", for a file that is neither ELF nor PE.
[[gnu::cold]] std::string describe_foreign_file(const Source& source);
// "32-bit x86 (i386)"
[[gnu::cold]] std::string describe_elf_machine(const elf::Header& header);

}  // namespace dlgraft::link
