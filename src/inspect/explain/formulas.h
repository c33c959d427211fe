// What each kind of relocation computes, in the psABIs' letters and in words.
//
// S is the symbol's value, A the addend, B the load bias, P the place, Z the symbol's size, and L the library that
// provides the symbol. An object file's formula starts with a letter of its rule's own, where L is a stub, as in the
// psABIs.
#pragma once

#include "base/bytes.h"
#include "inspect/explain/explanation.h"

namespace dlgraft::arch {
struct RelocationType;
}

namespace dlgraft::inspect::explain {

// How a relocation comes by its S.
enum class SymbolUse : uint8_t {
  none,        // it names no symbol
  known,       // an address, or an offset into a TLS block
  absent,      // weak, and defined nowhere
  indirect,    // an IFUNC
  built_in,    // dlgraft's own function
  unresolved,  // defined nowhere
};

Rule elf_rule(const arch::RelocationType& type, std::string_view table, SymbolUse use);
Rule base_relocation_rule(std::string_view type, uint8_t width);
Rule import_rule(bool is_delayed, SymbolUse use);

// The letters of its formula, in their order.
std::vector<Term> terms_of(const Rule& rule);
// For a row whose value is known. That of an object's may be a negative distance.
std::string value_text(const Explanation& explanation, const Row& row);
// The formula with its numbers. A symbol whose address is unknown appears as &name.
std::string working_of(const Explanation& explanation, const Row& row);

// What B is added to.
std::string_view bias_meaning(const Explanation& explanation);

// Such as "effects+0x8". Empty if nothing names the place.
std::string spot_text(Spot spot, bool demangles = false);
// "-0x8" for a word with its top bit set.
std::string signed_hex(uint64_t word);
// Two digits for each.
std::string hex_bytes(Bytes bytes, std::string_view separator);

}  // namespace dlgraft::inspect::explain
