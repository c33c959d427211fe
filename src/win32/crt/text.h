// What code that serves both char and wchar_t needs. Windows' wchar_t is char16_t. Paths and the environment
// are UTF-8 in their narrow form, whatever the locale.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "win32/crt/errors.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32::crt {

template <typename Char>
using Text = std::basic_string_view<Char>;

template <typename Char>
inline constexpr bool is_wide = sizeof(Char) > 1;

// The value of a code unit, which is never negative.
template <typename Char>
constexpr int unit_value(Char unit) {
  return static_cast<std::make_unsigned_t<Char>>(unit);
}

constexpr bool is_digit(int c) { return c >= '0' && c <= '9'; }
constexpr bool is_ascii_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr int ascii_lower(int c) { return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c; }
constexpr int ascii_upper(int c) { return c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c; }

// Up to 35 for a letter, and 36 for what is no digit in any base.
constexpr unsigned digit_value(int c) {
  if (is_digit(c)) return static_cast<unsigned>(c - '0');
  c = ascii_lower(c);
  return c >= 'a' && c <= 'z' ? static_cast<unsigned>(c - 'a' + 10) : 36;
}

template <typename Char>
bool is_space(int c) {
  if (!is_wide<Char> || c < 0x80) return is_ascii_space(c);
  return (type_of_character(static_cast<char16_t>(c)) & character_type::space) != 0;
}

// Up to the terminator, but no more than `limit` units.
template <typename Char>
Text<Char> bounded(const Char* text, size_t limit) {
  size_t length = 0;
  while (length < limit && text[length] != 0) ++length;
  return {text, length};
}

// Writes `text` and a terminator. The caller knows that they fit.
template <typename Char>
Char* copy_terminated(Char* target, Text<Char> text) {
  std::char_traits<Char>::move(target, text.data(), text.size());
  target[text.size()] = 0;
  return target;
}

// The same under the rules of the _s functions: a target that is too small is emptied.
template <typename Char>
Errno copy_checked(Char* target, size_t capacity, Text<Char> text) {
  if (target == nullptr || capacity == 0) return invalid_parameter();
  if (text.size() >= capacity) {
    target[0] = 0;
    return invalid_parameter(Errno::range);
  }
  copy_terminated(target, text);
  return Errno::none;
}

// Empties the target of an _s function whose other arguments are bad.
template <typename Char>
Errno reject_and_empty(Char* target, size_t capacity, Errno error = Errno::invalid) {
  if (target != nullptr && capacity != 0) target[0] = 0;
  return invalid_parameter(error);
}

}  // namespace dlgraft::win32::crt
