// Between numbers and text, outside printf and scanf; and the small integer functions of <stdlib.h>.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "win32/crt/decimal.h"
#include "win32/crt/exports.h"
#include "win32/crt/format_float.h"
#include "win32/crt/text.h"
#include "win32/crt/thread_state.h"

namespace dlgraft::win32::crt {
namespace {

template <typename Char>
const Char* past_spaces(const Char* text) {
  while (is_space<Char>(unit_value(*text))) ++text;
  return text;
}

// The wide functions know the decimal digits of these scripts too.
template <typename Char>
unsigned digit_in_any_script(Char unit) {
  if (!is_wide<Char> || unit_value(unit) < 0x80) return digit_value(unit);
  for (const int zero : {0x660, 0x6f0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xc66, 0xce6, 0xd66, 0xe50, 0xed0, 0xf20,
                         0x1040, 0x17e0, 0x1810, 0xff10}) {
    if (is_digit(unit - zero + '0')) return static_cast<unsigned>(unit - zero);
  }
  return digit_value(unit);
}

template <typename Char, typename Integer>
Integer parse_integer(const Char* text, const Char** end, int given_base) {
  using Unsigned = std::make_unsigned_t<Integer>;
  if (end != nullptr) *end = text;
  if (text == nullptr || given_base < 0 || given_base == 1 || given_base > 36) return rejected(Integer{0});
  auto base = static_cast<unsigned>(given_base);
  text = past_spaces(text);
  const bool negative = *text == '-';
  if (negative || *text == '+') ++text;
  if ((base == 0 || base == 16) && text[0] == '0' && ascii_lower(text[1]) == 'x' && digit_value(text[2]) < 16) {
    base = 16;
    text += 2;
  }
  if (base == 0) base = text[0] == '0' ? 8 : 10;
  if (digit_in_any_script(*text) >= base) return 0;

  Unsigned magnitude = 0;
  bool overflowed = false;
  for (; digit_in_any_script(*text) < base; ++text) {
    overflowed |= __builtin_mul_overflow(magnitude, base, &magnitude);
    overflowed |= __builtin_add_overflow(magnitude, digit_in_any_script(*text), &magnitude);
  }
  if (end != nullptr) *end = text;
  const Unsigned limit = Unsigned{std::numeric_limits<Integer>::max()} + (std::is_signed_v<Integer> && negative);
  if (overflowed || magnitude > limit) return failed(Errno::range, static_cast<Integer>(limit));
  return static_cast<Integer>(negative ? 0 - magnitude : magnitude);
}

template <typename Char, typename Integer>
Integer parse_decimal(const Char* text) {
  return parse_integer<Char, Integer>(text, nullptr, 10);
}

template <typename Char, typename Float>
Float parse_float(const Char* text, const Char** end) {
  if (end != nullptr) *end = text;
  if (text == nullptr) return rejected(Float{0});
  text = past_spaces(text);
  FloatParser parser;
  for (const Char* at = text; parser.accept(unit_value(*at));) ++at;
  if (end != nullptr && parser.number_length() != 0) *end = text + parser.number_length();
  bool out_of_range = false;
  const auto value = parser.value<Float>(out_of_range);
  return out_of_range ? failed(Errno::range, value) : value;
}

template <typename Char>
double parse_double(const Char* text) {
  return parse_float<Char, double>(text, nullptr);
}

// Only base ten shows a sign.
template <typename Char, typename Integer>
Errno print_integer_checked(Integer value, Char* target, size_t capacity, uint32_t base) {
  if (base < 2 || base > 36) return reject_and_empty(target, capacity);
  const bool negative = base == 10 && std::cmp_less(value, 0);
  auto magnitude = static_cast<std::make_unsigned_t<Integer>>(value);
  if (negative) magnitude = 0 - magnitude;
  std::array<Char, 65> buffer;
  auto* first = buffer.end();
  do {
    *--first = static_cast<Char>("0123456789abcdefghijklmnopqrstuvwxyz"[magnitude % base]);
    magnitude /= base;
  } while (magnitude != 0);
  if (negative) *--first = '-';
  return copy_checked(target, capacity, Text<Char>(first, buffer.end()));
}

template <typename Char, typename Integer>
Char* print_integer(Integer value, Char* target, uint32_t base) {
  print_integer_checked(value, target, SIZE_MAX, base);
  return target;
}

// _ecvt counts significant digits, and _fcvt decimal places.
template <bool significant>
Errno digits_checked(char* target, size_t capacity, double value, int count, int* point, int* negative) {
  if (point == nullptr || negative == nullptr) return reject_and_empty(target, capacity);
  count = std::max(count, 0);
  Decimal decimal = significant ? with_significant_digits(value, count, Rounding::half_up)
                                : with_decimal_places(value, count, Rounding::half_up);
  // A value that is rounded away still tells where its first digit was.
  if (decimal.digits.empty())
    decimal.point = value == 0 ? 0 : with_significant_digits(value, 17, Rounding::half_up).point;
  const auto length = static_cast<size_t>(significant ? count : std::max<int64_t>(int64_t{decimal.point} + count, 0));
  *point = decimal.point;
  *negative = std::signbit(value);
  decimal.digits.resize(std::min(length, capacity), '0');
  return copy_checked<char>(target, capacity, decimal.digits);
}

template <bool significant>
char* digits(double value, int count, int* point, int* negative) {
  auto& buffer = this_thread().digits;
  const int whole_digits = significant ? 0 : with_significant_digits(value, 1, Rounding::half_up).point;
  count = std::min(count, static_cast<int>(buffer.size()) - 2 - std::max(whole_digits, 0));
  const Errno error = digits_checked<significant>(buffer.data(), buffer.size(), value, count, point, negative);
  return error == Errno::none ? buffer.data() : nullptr;
}

template <typename Integer>
Integer magnitude_of(Integer value) {
  return value < 0 ? static_cast<Integer>(0 - static_cast<std::make_unsigned_t<Integer>>(value)) : value;
}

template <typename Integer>
struct Division {
  Integer quotient;
  Integer remainder;
};

template <typename Integer>
Division<Integer> divide(Integer dividend, Integer divisor) {
  return {dividend / divisor, dividend % divisor};
}

template <typename Unsigned, bool left>
Unsigned rotate(Unsigned value, int count) {
  return left ? std::rotl(value, count) : std::rotr(value, count);
}

}  // namespace

// Every locale here writes numbers alike, so an _l form ignores its last argument.
#define NUMBER_PARSER(narrow, narrow_l, wide, wide_l, ...) \
  CRT_EXPORT_PAIR(narrow, wide, __VA_ARGS__);              \
  CRT_EXPORT_PAIR(narrow_l, wide_l, __VA_ARGS__)

NUMBER_PARSER(strtol, _strtol_l, wcstol, _wcstol_l, parse_integer, int32_t);
NUMBER_PARSER(strtoul, _strtoul_l, wcstoul, _wcstoul_l, parse_integer, uint32_t);
NUMBER_PARSER(strtoll, _strtoll_l, wcstoll, _wcstoll_l, parse_integer, int64_t);
NUMBER_PARSER(strtoull, _strtoull_l, wcstoull, _wcstoull_l, parse_integer, uint64_t);
NUMBER_PARSER(strtoimax, _strtoimax_l, wcstoimax, _wcstoimax_l, parse_integer, int64_t);
NUMBER_PARSER(strtoumax, _strtoumax_l, wcstoumax, _wcstoumax_l, parse_integer, uint64_t);
NUMBER_PARSER(_strtoi64, _strtoi64_l, _wcstoi64, _wcstoi64_l, parse_integer, int64_t);
NUMBER_PARSER(_strtoui64, _strtoui64_l, _wcstoui64, _wcstoui64_l, parse_integer, uint64_t);
NUMBER_PARSER(atoi, _atoi_l, _wtoi, _wtoi_l, parse_decimal, int32_t);
NUMBER_PARSER(atol, _atol_l, _wtol, _wtol_l, parse_decimal, int32_t);
NUMBER_PARSER(atoll, _atoll_l, _wtoll, _wtoll_l, parse_decimal, int64_t);
NUMBER_PARSER(_atoi64, _atoi64_l, _wtoi64, _wtoi64_l, parse_decimal, int64_t);
NUMBER_PARSER(strtof, _strtof_l, wcstof, _wcstof_l, parse_float, float);
NUMBER_PARSER(strtod, _strtod_l, wcstod, _wcstod_l, parse_float, double);
NUMBER_PARSER(strtold, _strtold_l, wcstold, _wcstold_l, parse_float, double);
NUMBER_PARSER(atof, _atof_l, _wtof, _wtof_l, parse_double);

#define INTEGER_PRINTER(prefix, Integer)                             \
  CRT_EXPORT_PAIR(prefix##toa, prefix##tow, print_integer, Integer); \
  CRT_EXPORT_PAIR(prefix##toa_s, prefix##tow_s, print_integer_checked, Integer)

INTEGER_PRINTER(_i, int32_t);
INTEGER_PRINTER(_l, int32_t);
INTEGER_PRINTER(_ul, uint32_t);
INTEGER_PRINTER(_i64, int64_t);
INTEGER_PRINTER(_ui64, uint64_t);

CRT_EXPORT(_ecvt, digits<true>);
CRT_EXPORT(_fcvt, digits<false>);
CRT_EXPORT(_ecvt_s, digits_checked<true>);
CRT_EXPORT(_fcvt_s, digits_checked<false>);

WIN32_EXPORT(crt, Errno, _gcvt_s, (char* target, size_t capacity, double value, int count)) {
  const FloatText text = format_float(value, 'g', std::max(count, 1), false, {.msvcrt_compatible = true});
  return copy_checked<char>(target, capacity, (std::signbit(value) ? "-" : "") + text.head + text.tail);
}

WIN32_EXPORT(crt, char*, _gcvt, (double value, int count, char* target)) {
  return api__gcvt_s(target, SIZE_MAX, value, count) == Errno::none ? target : nullptr;
}

CRT_EXPORT(abs, magnitude_of<int32_t>);
CRT_EXPORT(labs, magnitude_of<int32_t>);
CRT_EXPORT(llabs, magnitude_of<int64_t>);
CRT_EXPORT(imaxabs, magnitude_of<int64_t>);
CRT_EXPORT(_abs64, magnitude_of<int64_t>);
CRT_EXPORT(div, divide<int32_t>);
CRT_EXPORT(ldiv, divide<int32_t>);
CRT_EXPORT(lldiv, divide<int64_t>);
CRT_EXPORT(imaxdiv, divide<int64_t>);
CRT_EXPORT(_rotl, rotate<uint32_t, true>);
CRT_EXPORT(_rotr, rotate<uint32_t, false>);
CRT_EXPORT(_lrotl, rotate<uint32_t, true>);
CRT_EXPORT(_lrotr, rotate<uint32_t, false>);
CRT_EXPORT(_rotl64, rotate<uint64_t, true>);
CRT_EXPORT(_rotr64, rotate<uint64_t, false>);
WIN32_EXPORT(crt, uint16_t, _byteswap_ushort, (uint16_t value)) { return __builtin_bswap16(value); }
WIN32_EXPORT(crt, uint32_t, _byteswap_ulong, (uint32_t value)) { return __builtin_bswap32(value); }
WIN32_EXPORT(crt, uint64_t, _byteswap_uint64, (uint64_t value)) { return __builtin_bswap64(value); }

}  // namespace dlgraft::win32::crt
