// What a link editor must know of a CPU: the relocations of object files, and the little code that it writes itself.
// Shared libraries need none of this.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "arch/architecture.h"

namespace dlgraft::arch {

// A relocation's formula is X = operand - origin. S is the symbol's address, A the addend and P the place.
enum class Operand : uint8_t {
  none,        // the type only marks an instruction
  symbol,      // S + A
  callee,      // L + A, where L is the symbol's stub if it has one, and otherwise S
  size,        // Z + A, where Z is the symbol's size
  got,         // GOT + A, where GOT is the start of the global offset table
  tls_offset,  // DTPREL(S + A): the offset in the image's own TLS block
  tls_static,  // TPREL(S + A): the offset from the thread pointer
  // The address of a slot in the GOT, which holds:
  address_slot,         // the symbol's address
  tls_static_slot,      // its offset from the thread pointer
  tls_index_slot,       // two words for __tls_get_addr: its module, and its offset in that
  tls_module_slot,      // the same two words for the start of the image's own block
  tls_descriptor_slot,  // a function that gives its offset from the thread pointer, and that function's argument
};
constexpr bool is_slot(Operand operand) { return operand >= Operand::address_slot; }
constexpr bool is_about_tls(Operand operand) {
  return operand >= Operand::tls_offset && operand != Operand::address_slot;
}

enum class Origin : uint8_t {
  zero,
  place,     // P
  page,      // Page(P), and the operand is rounded down to its page too. A page here is always 4096 bytes
  got,       // GOT
  got_page,  // Page(GOT)
};
inline constexpr uint64_t addressing_page = 4096;

// Where the bits of X go.
enum class Field : uint8_t {
  nowhere,
  data,         // whole bytes
  adr,          // ADR and ADRP: the lowest two bits at 29, and nineteen more at 5
  imm12,        // ADD, and the scaled offset of a load or a store: at bit 10
  imm14,        // TBZ and TBNZ: at bit 5
  imm19,        // conditional branches and literal loads: at bit 5
  imm26,        // B and BL: at bit 0
  imm16,        // MOVZ and MOVK: at bit 5
  signed_imm16  // the same, but a negative X is inverted and makes the instruction a MOVN
};

struct ObjectRelocationType {
  uint16_t number;
  char name[32];  // as readelf spells it, after ObjectCode::type_prefix
  Operand operand = Operand::none;
  Origin origin = Origin::zero;
  Field field = Field::nowhere;
  // The bits of X that the field takes.
  uint8_t high_bit = 0;
  uint8_t low_bit = 0;
  // X must fit this many bits, as `range` reads them. Zero if any X will do.
  uint8_t range_bits = 0;
  FieldRange range = FieldRange::only_signed;

  // In bytes.
  unsigned width() const { return field == Field::data ? (high_bit + 1U) / 8 : field == Field::nowhere ? 0 : 4; }
  // What X must be a multiple of. An instruction that scales its offset has no room for the lowest bits.
  uint64_t scale() const { return low_bit <= 4 ? uint64_t{1} << low_bit : 1; }
  // Only where range_bits is not zero.
  int64_t least() const { return range == FieldRange::only_unsigned ? 0 : -(int64_t{1} << (range_bits - 1)); }
  int64_t greatest() const { return (int64_t{1} << (range_bits - (range == FieldRange::only_signed))) - 1; }
  bool is_in_range(uint64_t X) const {
    return range_bits == 0 || (static_cast<int64_t>(X) >= least() && static_cast<int64_t>(X) <= greatest());
  }
  // The bits of the place that it may change.
  uint64_t mask() const;
  // The place's contents with X in the field.
  uint64_t with_value(uint64_t contents, uint64_t X) const;
};

// A few instructions, with the relocations that they need.
struct Snippet {
  struct Relocation {
    uint8_t offset;
    uint16_t type;
    int8_t addend;
    bool is_to_handle = false;  // to __dso_handle, and not to the snippet's one target
  };

  template <typename Unit>
  void add(std::initializer_list<Unit> units) {
    for (const Unit unit : units) {
      for (unsigned byte = 0; byte < sizeof unit; ++byte) code[size++] = static_cast<std::byte>(unit >> 8 * byte);
    }
  }
  // For the field that starts at the present end.
  void relocate(uint16_t type, int8_t addend = 0, bool is_to_handle = false) {
    relocations[relocation_count++] = {size, type, addend, is_to_handle};
  }

  std::array<std::byte, 48> code{};
  std::array<Relocation, 3> relocations{};
  uint8_t size = 0;
  uint8_t relocation_count = 0;
};

// An instruction whose PC-relative operand is out of reach, and the room in which it may be run in another form.
struct Detour {
  std::span<std::byte> code;  // from the start of that instruction or an earlier one, to the end of the section
  uint64_t field;             // where in `code` the relocation is
  uint64_t operand;           // S + A
  std::byte* room;            // ObjectCode::detour_size bytes in the same image
};

struct ObjectCode {
  std::string_view type_prefix;
  std::span<const ObjectRelocationType> types;  // by number
  uint32_t largest_page;
  // Whether a slot is for S + A. If not it is for S, and A is added to the slot's address.
  bool has_addend_in_slot;
  uint8_t stub_size;
  uint8_t detour_size = 0;
  // What crti.o and crtn.o put around the pieces of .init and of .fini, to make each a function.
  std::string_view prologue;
  std::string_view epilogue;

  // Jumps through its target's GOT slot.
  Snippet (*stub)();
  // Passes __dso_handle as the argument of that index, from 0, and jumps to its target.
  Snippet (*call_with_handle)(unsigned argument, bool clears_second_argument);
  // The rest may be null.
  // A function that compilers call, and that their runtime has only in a static archive.
  std::optional<Snippet> (*compiler_helper)(std::string_view name) = nullptr;
  // Whether a PC-relative field that follows these bytes is that of a direct branch, and so may lead to a stub.
  bool (*is_branch)(std::span<const std::byte> before) = nullptr;
  // Makes the instruction jump to the room, do its work there with a whole address, and come back. It gives the offset
  // in `code` of the next instruction, or nothing if this one cannot be moved.
  std::optional<uint64_t> (*write_detour)(const Detour& detour) = nullptr;

  // Null for a type that is not known.
  const ObjectRelocationType* type(uint32_t number) const;
};

extern const ObjectCode x86_64_object_code;
extern const ObjectCode aarch64_object_code;

const ObjectCode& object_code_of(const Architecture& architecture);

}  // namespace dlgraft::arch
