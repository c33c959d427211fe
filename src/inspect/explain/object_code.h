// The instructions that an object's relocations change, and which of them work together.
#pragma once

#include "inspect/explain/explanation.h"
#include "objects/model.h"

namespace dlgraft::inspect::explain {

// A relocation in a section of code.
struct CodeSite {
  Index row = 0;
  const objects::Relocation* relocation = nullptr;
};

// Each takes the sites of one section, by offset, whose rows and patches exist.
// `relocated` is that section as it runs.
void add_rewrites(Disassembler& disassembler, std::span<const CodeSite> sites, Bytes relocated,
                  Explanation& explanation);
void add_sequences(std::span<const CodeSite> sites, Explanation& explanation);

}  // namespace dlgraft::inspect::explain
