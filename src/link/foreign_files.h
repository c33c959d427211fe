// Words for the files that get mistaken for libraries.
#pragma once

#include <elf.h>

#include <string>

#include "base/bytes.h"

namespace dlgraft::link {

// "it is a static archive ...", from the first bytes of a file that is neither ELF nor PE.
[[gnu::cold]] std::string describe_foreign_file(Bytes head);
// "32-bit x86 (i386)"
[[gnu::cold]] std::string describe_elf_machine(const Elf64_Ehdr& header);

}  // namespace dlgraft::link
