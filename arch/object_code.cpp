#include "arch/object_code.h"

#include <algorithm>

namespace dlgraft::arch {
namespace {

constexpr uint64_t lowest_bits(unsigned count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

// Set in MOVZ, and clear in MOVN.
constexpr uint64_t movz_bit = uint64_t{1} << 30;

uint64_t spread_over(const ObjectRelocationType& type, uint64_t bits) {
  switch (type.field) {
    case Field::nowhere:
      return 0;
    case Field::data:
      return bits & lowest_bits(type.high_bit + 1U);
    case Field::adr:
      return (bits & 3) << 29 | (bits >> 2 & lowest_bits(19)) << 5;
    case Field::imm12:
      return (bits & lowest_bits(12)) << 10;
    case Field::imm14:
      return (bits & lowest_bits(14)) << 5;
    case Field::imm19:
      return (bits & lowest_bits(19)) << 5;
    case Field::imm26:
      return bits & lowest_bits(26);
    case Field::imm16:
    case Field::signed_imm16:
      return (bits & lowest_bits(16)) << 5;
  }
  return 0;
}

}  // namespace

uint64_t ObjectRelocationType::mask() const {
  return spread_over(*this, ~uint64_t{0}) | (field == Field::signed_imm16 ? movz_bit : 0);
}

uint64_t ObjectRelocationType::with_value(uint64_t contents, uint64_t X) const {
  contents &= ~mask();
  if (field == Field::signed_imm16) static_cast<int64_t>(X) < 0 ? X = ~X : contents |= movz_bit;
  return contents | spread_over(*this, X >> low_bit & lowest_bits(high_bit + 1U - low_bit));
}

const ObjectRelocationType* ObjectCode::type(uint32_t number) const {
  const auto found = std::ranges::lower_bound(types, number, {}, &ObjectRelocationType::number);
  return found != types.end() && found->number == number ? &*found : nullptr;
}

const ObjectCode& object_code_of(const Architecture& architecture) {
  return &architecture == &aarch64 ? aarch64_object_code : x86_64_object_code;
}

}  // namespace dlgraft::arch
