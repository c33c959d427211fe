// Integers from text, as glibc reads them.
#pragma once

#include <cctype>
#include <cerrno>
#include <cstdint>
#include <cwctype>
#include <limits>

namespace dlgraft::bridge {

enum class Binary : bool { without_prefix, with_prefix };

// 36 for anything else.
inline unsigned digit_value(uint32_t letter) {
  if (letter - '0' < 10) return letter - '0';
  return (letter | 0x20) - 'a' < 26 ? (letter | 0x20) - 'a' + 10 : 36;
}

inline bool is_space(char letter) { return std::isspace(static_cast<unsigned char>(letter)) != 0; }
inline bool is_space(wchar_t letter) { return std::iswspace(static_cast<wint_t>(letter)) != 0; }

// Zero unless the letter after a "0" makes a prefix for that base, or for any if it is zero.
inline unsigned base_of_prefix(uint32_t letter, unsigned base, Binary binary) {
  const unsigned named = (letter | 0x20) == 'x' ? 16 : (letter | 0x20) == 'b' && binary == Binary::with_prefix ? 2 : 0;
  return base == 0 || base == named ? named : 0;
}

class IntegerDigits {
 public:
  void add(unsigned digit, unsigned base) {
    has_overflowed_ |= __builtin_mul_overflow(magnitude_, base, &magnitude_);
    has_overflowed_ |= __builtin_add_overflow(magnitude_, digit, &magnitude_);
  }

  // Sets errno if it is out of range.
  template <typename Integer>
  Integer value(bool is_negative) const {
    using Limits = std::numeric_limits<Integer>;
    const bool reaches_down = Limits::is_signed && is_negative;
    if (!has_overflowed_ && magnitude_ <= uint64_t{Limits::max()} + reaches_down) {
      return static_cast<Integer>(is_negative ? 0 - magnitude_ : magnitude_);
    }
    errno = ERANGE;
    return reaches_down ? Limits::min() : Limits::max();
  }

 private:
  uint64_t magnitude_ = 0;
  bool has_overflowed_ = false;
};

// Unlike musl's, it leaves errno alone where there is no number.
template <typename Integer, typename Char>
Integer parse_integer(const Char* text, Char** end, int wanted_base, Binary binary) {
  auto base = static_cast<unsigned>(wanted_base);
  if (base == 1 || base > 36) return errno = EINVAL, 0;
  const auto letter_at = [](const Char* place) { return static_cast<uint32_t>(*place); };
  const Char* next = text;
  while (is_space(*next)) ++next;
  const bool is_negative = *next == '-';
  if (is_negative || *next == '+') ++next;
  const unsigned prefixed = *next == '0' ? base_of_prefix(letter_at(next + 1), base, binary) : 0;
  if (prefixed != 0 && digit_value(letter_at(next + 2)) < prefixed) {
    base = prefixed;
    next += 2;
  } else if (base == 0) {
    base = *next == '0' ? 8 : 10;
  }
  IntegerDigits digits;
  for (; digit_value(letter_at(next)) < base; text = ++next) digits.add(digit_value(letter_at(next)), base);
  if (end != nullptr) *end = const_cast<Char*>(text);
  return digits.value<Integer>(is_negative);
}

}  // namespace dlgraft::bridge
