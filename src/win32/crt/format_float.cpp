#include "win32/crt/format_float.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"

namespace dlgraft::win32::crt {
namespace {

// The digits from `first` on, as the part after the point.
void append_fraction(FloatText& text, const Decimal& decimal, int64_t first, int64_t places, bool keep_point) {
  if (places > 0 || keep_point) text.head += '.';
  const int64_t known = std::clamp<int64_t>(std::ssize(decimal.digits) - first, 0, places);
  for (int64_t index = 0; index < known; ++index) text.head += decimal.digit(first + index);
  text.zeros = static_cast<uint64_t>(places - known);
}

std::string exponent_text(const char* letter, int exponent, size_t least_digits) {
  std::string digits = concat(std::abs(exponent));
  if (digits.size() < least_digits) digits.insert(0, least_digits - digits.size(), '0');
  return concat(letter, exponent < 0 ? "-" : "+", digits);
}

FloatText fixed(const Decimal& decimal, int64_t places, bool keep_point) {
  FloatText text;
  for (int index = 0; index < decimal.point; ++index) text.head += decimal.digit(index);
  if (text.head.empty()) text.head = "0";
  append_fraction(text, decimal, decimal.point, places, keep_point);
  return text;
}

FloatText exponential(const Decimal& decimal, int64_t places, bool keep_point, const PrintDialect& dialect) {
  FloatText text;
  text.head += decimal.digit(0);
  append_fraction(text, decimal, 1, places, keep_point);
  text.tail = exponent_text("e", decimal.point - 1, dialect.three_digit_exponents ? 3 : 2);
  return text;
}

FloatText general(double value, int64_t precision, bool alternate, const PrintDialect& dialect) {
  Decimal decimal = with_significant_digits(value, precision, dialect.rounding);
  while (decimal.digits.ends_with('0')) decimal.digits.pop_back();
  const int64_t shown = alternate ? precision : std::max<int64_t>(std::ssize(decimal.digits), 1);
  const int exponent = decimal.point - 1;
  if (exponent < -4 || exponent >= precision) return exponential(decimal, shown - 1, alternate, dialect);
  return fixed(decimal, std::max<int64_t>(shown - decimal.point, 0), alternate);
}

FloatText hexadecimal(double value, int64_t places, bool keep_point, Rounding rounding) {
  const auto bits = std::bit_cast<uint64_t>(value);
  const auto biased = static_cast<int>(bits >> 52 & 0x7ff);
  uint64_t mantissa = (bits & ((uint64_t{1} << 52) - 1)) | uint64_t{biased != 0} << 52;
  const int exponent = mantissa == 0 ? 0 : std::max(biased, 1) - 1023;
  if (places < 13) {
    const uint64_t unit = uint64_t{1} << (52 - 4 * places);
    const bool tie_goes_up = rounding == Rounding::current_mode && (mantissa & unit) != 0;
    mantissa += unit / 2 - !tie_goes_up;
  }
  Decimal digits;
  for (int shift = 52; shift >= 0; shift -= 4) digits.digits += "0123456789abcdef"[mantissa >> shift & 15];
  FloatText text;
  text.head += digits.digit(0);
  append_fraction(text, digits, 1, places, keep_point);
  text.tail = exponent_text("p", exponent, 1);
  return text;
}

const char* special_name(double value) {
  if (std::isinf(value)) return "inf";
  const NanKind kind = kind_of_nan(value);
  return kind == NanKind::indefinite ? "nan(ind)" : kind == NanKind::quiet ? "nan" : "nan(snan)";
}

FloatText in_lower_case(double value, int conversion, int64_t precision, bool alternate, const PrintDialect& dialect) {
  const bool finite = std::isfinite(value);
  if (!finite && !dialect.msvcrt_compatible) return {.head = special_name(value), .zeros = 0, .tail = {}};
  if (precision < 0) precision = conversion == 'a' && !dialect.msvcrt ? 13 : 6;
  if (conversion == 'a' && finite) return hexadecimal(value, precision, alternate, dialect.rounding);
  if (conversion == 'g') return general(value, std::max<int64_t>(precision, 1), alternate, dialect);
  if (conversion == 'f') return fixed(with_decimal_places(value, precision, dialect.rounding), precision, alternate);
  FloatText text =
      exponential(with_significant_digits(value, precision + 1, dialect.rounding), precision, alternate, dialect);
  if (conversion == 'a') text.tail = "p+0";
  return text;
}

}  // namespace

FloatText format_float(double value, char conversion, int64_t precision, bool alternate, const PrintDialect& dialect) {
  FloatText text = in_lower_case(value, ascii_lower(conversion), precision, alternate, dialect);
  if (conversion != ascii_lower(conversion)) {
    for (std::string* part : {&text.head, &text.tail}) {
      for (char& character : *part) character = static_cast<char>(ascii_upper(character));
    }
  }
  return text;
}

}  // namespace dlgraft::win32::crt
