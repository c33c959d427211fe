// What differs between the CPUs, as data. Both are always compiled, so either can be read on any host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "arch/load_address.h"

namespace dlgraft::arch {

// In the psABIs' letters: S is the symbol's value, A the addend, P the place, B the load bias, Z the symbol's size.
enum class RelocationKind : uint8_t {
  none,
  relative,        // B + A
  absolute,        // S + A
  jump_slot,       // S + A, and only ever called
  pc_relative,     // S + A - P
  size,            // Z + A
  irelative,       // what the function at B + A returns
  copy,            // for programs only
  tls_module,      // the id of the module that defines S
  tls_offset,      // S + A, within that module's TLS block
  tls_static,      // S + A + that block's offset from the thread pointer
  tls_descriptor,  // a function and its argument, which together give S + A + that offset
};

// Which values fit a field narrower than an address.
enum class FieldRange : uint8_t { either, only_signed, only_unsigned };

struct RelocationType {
  uint16_t number;
  RelocationKind kind;
  uint8_t width;  // in bytes
  char name[26];  // as readelf spells it
  FieldRange range = FieldRange::either;
  bool has_addend = true;
};

struct Architecture {
  std::string_view name;
  std::string_view multiarch;  // its folder below /lib
  uint16_t elf_machine;
  uint16_t pe_machine;
  int32_t ld_cache_flags;                            // how ld.so.cache marks its libraries
  std::span<const RelocationType> relocation_types;  // the relative type first, then by frequency
  uint16_t got_relocation;                           // GLOB_DAT, which tells a GOT slot from a pointer in data
  uint16_t thread_pointer_alignment;                 // the least, whatever the program's own TLS asks for
  LoadAddressRules load_address;
  // The GNU property and the bit in it by which an image asks for its indirect branches to be guarded.
  uint32_t feature_property = 0;
  uint32_t branch_guard_feature = 0;
  // The GNU property with a bit for each of the psABI's levels that an image needs, the baseline first.
  uint32_t isa_level_property = 0;
  // In st_other: the function has a calling convention of its own, so no stub may stand in its way.
  uint8_t variant_call_flag = 0;

  const RelocationType& relative_type() const { return relocation_types.front(); }
  // Null for a type that is not for shared objects.
  const RelocationType* relocation_type(uint32_t number) const;
  // The usual type of a kind that both CPUs have, which fills whole words.
  const RelocationType& relocation_type_for(RelocationKind kind) const {
    return *std::ranges::find(relocation_types, kind, &RelocationType::kind);
  }
};

extern const Architecture x86_64;
extern const Architecture aarch64;

// Null for any other CPU.
const Architecture* for_elf_machine(uint16_t machine);
const Architecture* for_pe_machine(uint16_t machine);

}  // namespace dlgraft::arch
