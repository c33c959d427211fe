#include "win32/crt/decimal.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <clocale>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include "win32/crt/text.h"

namespace dlgraft::win32::crt {
namespace {

// Beyond these, every digit of every double is zero.
constexpr int64_t all_significant_digits = 767;
constexpr int64_t all_decimal_places = 1074;

// The host's printf finds the digits. Whatever it takes for a decimal point is skipped.
Decimal host_digits(double value, bool exponential, int64_t precision) {
  char text[all_decimal_places + 400];
  std::snprintf(text, sizeof text, exponential ? "%.*e" : "%.*f",
                static_cast<int>(std::min(precision, all_decimal_places)), value);
  Decimal decimal{.digits = {}, .point = 0};
  bool past_point = false;
  const char* at = text + (text[0] == '-');
  for (; *at != 0 && *at != 'e'; ++at) {
    if (!is_digit(*at)) {
      past_point = true;
    } else if (*at != '0' || !decimal.digits.empty()) {
      decimal.digits += *at;
      decimal.point += !past_point;
    } else {
      decimal.point -= past_point;
    }
  }
  if (decimal.digits.empty()) return {};
  if (*at == 'e') decimal.point += std::atoi(at + 1);
  return decimal;
}

Decimal rounded_half_up(Decimal decimal, int64_t kept) {
  if (kept >= static_cast<int64_t>(decimal.digits.size())) return decimal;
  const bool up = decimal.digit(kept) >= '5';
  decimal.digits.resize(static_cast<size_t>(std::max<int64_t>(kept, 0)));
  if (!up) return decimal.digits.empty() ? Decimal() : decimal;
  while (decimal.digits.ends_with('9')) decimal.digits.pop_back();
  if (decimal.digits.empty()) return {.digits = "1", .point = decimal.point + 1};
  ++decimal.digits.back();
  return decimal;
}

const char* special_digits(double value) {
  if (std::isinf(value)) return "1#INF";
  const NanKind kind = kind_of_nan(value);
  return kind == NanKind::indefinite ? "1#IND" : kind == NanKind::quiet ? "1#QNAN" : "1#SNAN";
}

Decimal to_decimal(double value, bool significant, int64_t count, Rounding rounding) {
  const auto kept = [&](const Decimal& decimal) { return significant ? count : decimal.point + count; };
  const int64_t precision = significant ? std::max<int64_t>(count - 1, 0) : count;
  Decimal decimal;
  if (!std::isfinite(value)) {
    decimal.digits = special_digits(value);
  } else if (rounding == Rounding::current_mode) {
    return host_digits(value, significant, precision);
  } else if (rounding == Rounding::seventeen_digits) {
    decimal = host_digits(value, true, 16);
  } else {
    // One further digit decides, unless it is a 5, which may itself have been rounded up.
    decimal = host_digits(value, significant, precision + 1);
    if (decimal.digit(kept(decimal)) == '5') decimal = host_digits(value, true, all_significant_digits);
  }
  const int64_t digits_kept = kept(decimal);
  return rounded_half_up(std::move(decimal), digits_kept);
}

template <typename Float>
Float nan_named(std::string_view text) {
  if (text.ends_with("(ind)")) return -std::numeric_limits<Float>::quiet_NaN();
  using Bits = std::conditional_t<sizeof(Float) == 8, uint64_t, uint32_t>;
  Bits bits = std::numeric_limits<Bits>::max() >> 1;
  if (text.ends_with("(snan)")) bits = std::bit_cast<Bits>(std::numeric_limits<Float>::infinity()) | 1;
  if (text.starts_with('-')) bits |= ~(std::numeric_limits<Bits>::max() >> 1);
  return std::bit_cast<Float>(bits);
}

}  // namespace

Decimal with_significant_digits(double value, int64_t count, Rounding rounding) {
  return to_decimal(value, true, count, rounding);
}

Decimal with_decimal_places(double value, int64_t count, Rounding rounding) {
  return to_decimal(value, false, count, rounding);
}

NanKind kind_of_nan(double value) {
  const auto bits = std::bit_cast<uint64_t>(value);
  if (bits == 0xfff8'0000'0000'0000) return NanKind::indefinite;
  return (bits >> 51 & 1) != 0 ? NanKind::quiet : NanKind::signalling;
}

bool FloatParser::accept(int character) {
  character = ascii_lower(character);
  if (character <= 0 || character >= 0x80 || !advance(character)) return false;
  text_ += static_cast<char>(character);
  return true;
}

bool FloatParser::enter(State state, bool completes_number) {
  state_ = state;
  if (completes_number) number_length_ = text_.size() + 1;
  return true;
}

bool FloatParser::advance(int character) {
  const bool sign = character == '+' || character == '-';
  switch (state_) {
    case State::start:
      if (sign) return enter(State::after_sign, false);
      [[fallthrough]];
    case State::after_sign:
      if (character == 'i' || character == 'n') return enter(character == 'i' ? State::infinity : State::nan, false);
      has_digits_ = character == '0';
      return has_digits_ ? enter(State::after_zero, true) : advance_in_digits(character);
    case State::after_zero:
      if (character != 'x') return advance_in_digits(character);
      hexadecimal_ = true;
      has_digits_ = false;
      return enter(State::whole, false);
    case State::whole:
    case State::fraction:
      return advance_in_digits(character);
    case State::exponent_start:
      if (sign) return enter(State::exponent_sign, false);
      [[fallthrough]];
    case State::exponent_sign:
    case State::exponent:
      return is_digit(character) && enter(State::exponent, true);
    case State::infinity:
      if (character != "nfinity"[letters_matched_]) return false;
      ++letters_matched_;
      return enter(state_, letters_matched_ == 2 || letters_matched_ == 7);
    case State::nan:
      if (character != "an("[letters_matched_]) return false;
      ++letters_matched_;
      return enter(character == '(' ? State::nan_payload : state_, letters_matched_ == 2);
    case State::nan_payload:
      return character == ')' ? enter(State::done, true) : digit_value(character) < 36 || character == '_';
    case State::done:
      break;
  }
  return false;
}

bool FloatParser::advance_in_digits(int character) {
  if (digit_value(character) < (hexadecimal_ ? 16u : 10u)) {
    has_digits_ = true;
    return enter(state_ == State::fraction ? state_ : State::whole, true);
  }
  if (character == '.' && state_ != State::fraction) return enter(State::fraction, has_digits_);
  return has_digits_ && character == (hexadecimal_ ? 'p' : 'e') && enter(State::exponent_start, false);
}

template <typename Float>
Float FloatParser::value(bool& out_of_range) const {
  out_of_range = false;
  if (number_length_ == 0) return 0;
  const std::string number = text_.substr(0, number_length_);
  if (state_ >= State::nan) return nan_named<Float>(number);
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  errno = 0;
  Float result;
  if constexpr (sizeof(Float) == 8) {
    result = strtod_l(number.c_str(), nullptr, plain);
  } else {
    result = strtof_l(number.c_str(), nullptr, plain);
  }
  out_of_range = errno == ERANGE && (result == 0 || std::isinf(result));
  return result;
}

template float FloatParser::value(bool&) const;
template double FloatParser::value(bool&) const;

}  // namespace dlgraft::win32::crt
