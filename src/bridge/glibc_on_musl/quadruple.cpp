// _Float128 to and from text, exactly, which libstdc++ imports since GCC 13. musl has no such type on x86-64.
#include "bridge/glibc_on_musl/quadruple.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstring>

#include "base/function_ref.h"
#include "bridge/common.h"
#include "bridge/newer_glibc/integers.h"

namespace dlgraft::bridge::from_glibc {
namespace {

using Bits = unsigned __int128;
constexpr int fraction_bits = 112;
constexpr int exponent_bias = 16383;
constexpr Bits hidden_bit = Bits{1} << fraction_bits;
constexpr Bits infinity_bits = Bits{0x7fff} << fraction_bits;
constexpr Bits sign_bit = Bits{1} << 127;
// No value, and no middle between two, has more significant digits. Ten to this power is beyond every value.
constexpr int most_digits = 11'600;
constexpr int beyond_range = 5'000;

// It has room for ten to the sum of those two.
class Natural {
 public:
  explicit Natural(Bits value) {
    for (; value != 0; value >>= 64) words_[size_++] = static_cast<uint64_t>(value);
  }

  bool is_zero() const { return size_ == 0; }
  int bit_count() const { return size_ == 0 ? 0 : size_ * 64 - std::countl_zero(words_[size_ - 1]); }

  void multiply(uint64_t factor, uint64_t carry = 0) {
    for (int index = 0; index < size_; ++index) {
      const Bits product = Bits{words_[index]} * factor + carry;
      words_[index] = static_cast<uint64_t>(product);
      carry = static_cast<uint64_t>(product >> 64);
    }
    if (carry != 0) words_[size_++] = carry;
  }

  void multiply_by_power(uint64_t base, int exponent) {
    while (exponent > 0) {
      uint64_t factor = 1;
      for (; exponent > 0 && factor <= UINT64_MAX / base; --exponent) factor *= base;
      multiply(factor);
    }
  }

  bool is_below(const Natural& other) const {
    int index = size_;
    if (size_ != other.size_) return size_ < other.size_;
    while (index > 0 && words_[index - 1] == other.words_[index - 1]) --index;
    return index > 0 && words_[index - 1] < other.words_[index - 1];
  }

  // Leaves the remainder. It is for a quotient of one digit.
  unsigned divide(const Natural& divisor) {
    unsigned quotient = 0;
    for (; !is_below(divisor); ++quotient) {
      Bits borrow = 0;
      for (int index = 0; index < size_; ++index) {
        const Bits difference = Bits{words_[index]} - (index < divisor.size_ ? divisor.words_[index] : 0) - borrow;
        words_[index] = static_cast<uint64_t>(difference);
        borrow = difference >> 127;
      }
      while (size_ > 0 && words_[size_ - 1] == 0) --size_;
    }
    return quotient;
  }

 private:
  uint64_t words_[(most_digits + beyond_range) * 10 / 3 / 64 + 8];
  int size_ = 0;
};

struct Ratio {
  void scale(uint64_t base, int exponent) {
    (exponent < 0 ? below : above).multiply_by_power(base, std::abs(exponent));
  }

  // For a ratio below `base`.
  unsigned next_digit(uint64_t base) {
    const unsigned digit = above.divide(below);
    above.multiply(base);
    return digit;
  }

  // Whether the digits that next_digit() has yet to give round the last one up, to the nearest and then to even.
  bool rounds_up(uint64_t base, bool is_odd) {
    const unsigned digit = next_digit(base);
    return digit > base / 2 || (digit == base / 2 && (is_odd || !above.is_zero()));
  }

  // Brings it between one and `base`, given a power that is not too high. Gives the power that it has taken out.
  int normalize(uint64_t base, int power) {
    scale(base, -power - 1);
    for (; !above.is_below(below); ++power) below.multiply(base);
    above.multiply(base);
    return power;
  }

  Natural above;
  Natural below{1};
};

// Of `ratio` times two to `power`.
Bits nearest_value(Ratio& ratio, int64_t power) {
  power += ratio.normalize(2, ratio.above.bit_count() - ratio.below.bit_count() - 1);
  if (power > exponent_bias) return failing(ERANGE, infinity_bits);
  const int64_t count = fraction_bits + 1 - std::max<int64_t>(1 - exponent_bias - power, 0);
  if (count < 0) return failing(ERANGE, Bits{0});
  Bits bits = 0;
  for (int index = 0; index < count; ++index) bits = bits << 1 | ratio.next_digit(2);
  if (count <= fraction_bits && !ratio.above.is_zero()) errno = ERANGE;
  // The leading bit, and a carry out of it, add to the exponent.
  bits += ratio.rounds_up(2, (bits & 1) != 0) +
          (count > fraction_bits ? static_cast<Bits>(power + exponent_bias - 1) << fraction_bits : 0);
  return bits == infinity_bits ? failing(ERANGE, bits) : bits;
}

// For digits, with perhaps a point and an exponent, which strtod has found to be well formed.
Bits parse_magnitude(const char* text, const char* end) {
  const bool is_hex = end - text > 2 && (text[1] | 0x20) == 'x';
  const unsigned base = is_hex ? 16 : 10;
  Ratio ratio{Natural(0)};
  int64_t scale = 0;  // in digits
  int count = 0;
  bool is_inexact = false;
  bool is_past_point = false;
  for (text += is_hex ? 2 : 0; text != end && (*text == '.' || digit_value(static_cast<uint8_t>(*text)) < base);
       ++text) {
    const unsigned digit = digit_value(static_cast<uint8_t>(*text));
    if (*text == '.') {
      is_past_point = true;
    } else if (count < most_digits) {
      ratio.above.multiply(base, digit);
      count += !ratio.above.is_zero();
      scale -= is_past_point;
    } else {
      is_inexact |= digit != 0;
      scale += !is_past_point;
    }
  }
  if (count == 0) return 0;
  if (is_inexact) ratio.above.multiply(base, 1), --scale, ++count;
  const int before = errno;
  const int64_t exponent =
      text != end ? std::clamp<int64_t>(strtol(text + 1, nullptr, 10), -INT64_MAX / 2, INT64_MAX / 2) : 0;
  errno = before;
  if (is_hex) return nearest_value(ratio, 4 * scale + exponent);
  scale += exponent;
  if (std::abs(scale + count) > beyond_range) return failing(ERANGE, scale < 0 ? 0 : infinity_bits);
  ratio.scale(10, static_cast<int>(scale));
  return nearest_value(ratio, 0);
}

// The digits of a magnitude in a base, rounded.
class Digits {
 public:
  // `count` gives how many are wanted, from the power of the first.
  Digits(Ratio& ratio, unsigned base, int first_power, FunctionRef<int64_t(int)> count) : power(first_power) {
    const int64_t wanted = count(power);
    for (; size < wanted && !ratio.above.is_zero(); ++size)
      digits_[size] = static_cast<uint8_t>(ratio.next_digit(base));
    if (wanted >= 0 && ratio.rounds_up(base, size > 0 && digits_[size - 1] % 2 != 0)) {
      while (size > 0 && digits_[size - 1] == base - 1) --size;
      if (size == 0) digits_[size++] = 0, ++power;
      ++digits_[size - 1];
    }
    while (size > 0 && digits_[size - 1] == 0) --size;
  }

  char at_power(int64_t place) const {
    return "0123456789abcdef"[power >= place && power - place < size ? digits_[power - place] : 0];
  }

  int power;
  int size = 0;

 private:
  uint8_t digits_[most_digits];
};

class QuadruplePrinter {
 public:
  QuadruplePrinter(char* text, size_t room, bool is_upper) : text_(text), room_(room), is_upper_(is_upper) {}

  int print(Bits bits, char conversion, int precision) {
    if ((bits & sign_bit) != 0) put("-");
    bits &= ~sign_bit;
    if (bits >= infinity_bits) {
      put(bits == infinity_bits ? "inf" : "nan");
    } else {
      const auto stored = static_cast<int>(bits >> fraction_bits);
      Ratio ratio{Natural(bits % hidden_bit + (stored != 0 ? hidden_bit : 0))};
      const int power = bits != 0 ? std::max(stored, 1) - exponent_bias : 0;
      ratio.scale(2, (conversion == 'a' ? 0 : power) - fraction_bits);
      conversion == 'a' ? put_hex(ratio, power, precision)
                        : put_decimal(ratio, conversion, precision < 0 ? 6 : precision);
    }
    if (room_ != 0) text_[std::min(size_, room_ - 1)] = '\0';
    return size_ <= INT32_MAX ? static_cast<int>(size_) : failing(EOVERFLOW, -1);
  }

 private:
  void put(char letter) {
    if (size_++ < room_) text_[size_ - 1] = is_upper_ ? static_cast<char>(toupper(letter)) : letter;
  }
  void put(const char* text) {
    while (*text != '\0') put(*text++);
  }

  void put_digits(const Digits& digits, int64_t first, int64_t units, int64_t places) {
    for (int64_t place = first; place >= units - places; --place) {
      if (place == units - 1) put('.');
      put(digits.at_power(place));
    }
  }

  void put_exponent(const char* format, int power) {
    char text[16];
    snprintf(text, sizeof text, format, power);
    put(text);
  }

  void put_hex(Ratio& ratio, int power, int precision) {
    const Digits digits(ratio, 16, 0, [&](int) { return precision < 0 ? INT32_MAX : precision + int64_t{1}; });
    put("0x");
    put_digits(digits, 0, 0, precision < 0 ? std::max(digits.size - 1, 0) : precision);
    put_exponent("p%+d", power);
  }

  void put_decimal(Ratio& ratio, char conversion, int64_t precision) {
    const int bits = ratio.above.bit_count() - ratio.below.bit_count();
    const int power = ratio.above.is_zero() ? 0 : ratio.normalize(10, bits * 30103 / 100'000 - 2);
    const int64_t significant = conversion == 'e' ? precision + 1 : std::max<int64_t>(precision, 1);
    const Digits digits(ratio, 10, power,
                        [&](int first) { return conversion == 'f' ? first + 1 + precision : significant; });
    const bool is_fixed = conversion == 'g' ? digits.power >= -4 && digits.power < significant : conversion == 'f';
    const int units = is_fixed ? 0 : digits.power;
    put_digits(digits, std::max(digits.power, units), units,
               conversion == 'g' ? std::max(digits.size - 1 - digits.power + units, 0) : precision);
    if (!is_fixed) put_exponent("e%+03d", digits.power);
  }

  char* text_;
  size_t room_;
  bool is_upper_;
  size_t size_ = 0;
};

}  // namespace

// Both round to the nearest, whatever the mode.
BRIDGED(Quadruple, strtof128, (const char* text, char** end)) {
  char* last = nullptr;
  const int before = errno;
  const double rough = strtod(text, &last);
  errno = before;
  if (end != nullptr) *end = last;
  if (last == text) return Quadruple{};
  while (is_space(*text)) ++text;
  const Bits sign = *text == '-' ? sign_bit : 0;
  if (*text == '-' || *text == '+') ++text;
  if (!isalpha(*text)) return std::bit_cast<Quadruple>(sign | parse_magnitude(text, last));
  return std::bit_cast<Quadruple>(sign | infinity_bits | (__builtin_isnan(rough) ? hidden_bit / 2 : 0));
}
BRIDGE_ALIAS(strtof128_l, strtof128)

BRIDGED(int, strfromf128, (char* text, size_t room, const char* format, Quadruple number)) {
  char* rest = const_cast<char*>(format) + 1;
  const long precision = *format == '%' && *rest == '.' ? strtol(rest + 1, &rest, 10) : -1;
  if (*format != '%' || *rest == '\0' || std::strchr("aAeEfFgG", *rest) == nullptr) return failing(EINVAL, -1);
  return QuadruplePrinter(text, room, isupper(*rest) != 0)
      .print(std::bit_cast<Bits>(number), static_cast<char>(tolower(*rest)),
             static_cast<int>(std::min<long>(precision, INT32_MAX)));
}

}  // namespace dlgraft::bridge::from_glibc
