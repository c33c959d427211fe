// Between doubles and decimal digits, whatever locale the host has set.
#pragma once

#include <cstdint>
#include <string>

namespace dlgraft::win32::crt {

// 0.digits times ten to the power of `point`. Zeros follow the digits for ever.
struct Decimal {
  std::string digits;
  int point = 1;

  char digit(int64_t index) const {
    return index >= 0 && static_cast<size_t>(index) < digits.size() ? digits[static_cast<size_t>(index)] : '0';
  }
};

enum class Rounding : uint8_t {
  current_mode,      // of the exact value: the UCRT since 2020
  half_up,           // of the exact value: the earlier UCRT
  seventeen_digits,  // half up, after rounding to 17 digits: msvcrt
};

// The magnitude of `value`. Infinities and NaNs get msvcrt's "digits", such as 1#INF, and are rounded like any others.
Decimal with_significant_digits(double value, int64_t count, Rounding rounding);
Decimal with_decimal_places(double value, int64_t count, Rounding rounding);

enum class NanKind : uint8_t { quiet, signalling, indefinite };
NanKind kind_of_nan(double value);

// Collects the longest text that could begin a floating-point number, a character at a time, as scanf must.
class FloatParser {
 public:
  // False if `character` cannot come next.
  bool accept(int character);
  // How many of the accepted characters make a whole number.
  size_t number_length() const { return number_length_; }
  bool is_complete() const { return number_length_ != 0 && number_length_ == text_.size(); }
  // That number, as a float or a double. It sets `out_of_range` if the result is infinite or zero but should not be.
  template <typename Float>
  Float value(bool& out_of_range) const;

 private:
  enum class State : uint8_t {
    start,
    after_sign,
    after_zero,
    whole,
    fraction,
    exponent_start,
    exponent_sign,
    exponent,
    infinity,
    nan,
    nan_payload,
    done
  };
  bool advance(int character);
  bool advance_in_digits(int character);
  bool enter(State state, bool completes_number);

  std::string text_;  // in lower case
  size_t number_length_ = 0;
  State state_ = State::start;
  uint8_t letters_matched_ = 0;
  bool hexadecimal_ = false;
  bool has_digits_ = false;
};

}  // namespace dlgraft::win32::crt
