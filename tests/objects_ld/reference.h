// Has GNU ld link the same members, with every section at the address that dlgraft has given it.
#pragma once

#include "objects/model.h"
#include "objects_ld/linked_file.h"

namespace dlgraft::test {

// ld rewrites TLS sequences in a program, even with --no-relax, and refuses absolute addresses and local-exec TLS in a
// shared library. So each relocation goes into one of two links, and the other sees it as NONE.
enum class LdOutput : uint8_t {
  shared_library,
  program,
  neither,  // the unwind entry of a COMDAT group that is left out; or an IFUNC in the large model, which ld refuses
};
LdOutput output_for(const objects::Relocation& relocation);

// Gives the file's bytes. Throws if ld fails.
std::string link_with_ld(const objects::Link& link, LdOutput output, const FixedImports& fixed_imports);

}  // namespace dlgraft::test
