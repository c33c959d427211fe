// The size prefixes that printf and scanf share.
#pragma once

#include <cstdint>

namespace dlgraft::win32::crt {

enum class SizePrefix : uint8_t { none, hh, h, l, capital_l, w, natural, bits32, bits64 };

// Moves `format` past the prefix, if there is one.
template <typename Char>
SizePrefix take_size_prefix(const Char*& format) {
  const auto take = [&](int count, SizePrefix prefix) {
    format += count;
    return prefix;
  };
  switch (format[0]) {
    case 'h':
      return format[1] == 'h' ? take(2, SizePrefix::hh) : take(1, SizePrefix::h);
    case 'l':
      return format[1] == 'l' ? take(2, SizePrefix::bits64) : take(1, SizePrefix::l);
    case 'L':
      return take(1, SizePrefix::capital_l);
    case 'w':
      return take(1, SizePrefix::w);
    case 'T':
      return take(1, SizePrefix::natural);
    case 'j':
    case 't':
    case 'z':
      return take(1, SizePrefix::bits64);
    case 'I':
      if (format[1] == '3' && format[2] == '2') return take(3, SizePrefix::bits32);
      return take(format[1] == '6' && format[2] == '4' ? 3 : 1, SizePrefix::bits64);
    default:
      return SizePrefix::none;
  }
}

// In bytes. A long has four.
constexpr unsigned integer_size(SizePrefix prefix) {
  return prefix == SizePrefix::hh ? 1 : prefix == SizePrefix::h ? 2 : prefix == SizePrefix::bits64 ? 8 : 4;
}

// Whether the argument of %c, %s, %C or %S is wide. Under Microsoft's traditional rule, %s has the function's own
// width and %S the other; under the standard's, %s is always narrow.
template <typename Char>
constexpr bool is_wide_argument(SizePrefix prefix, bool capital, bool traditional) {
  constexpr bool wide_function = sizeof(Char) > 1;
  if (prefix == SizePrefix::l || prefix == SizePrefix::w) return true;
  if (prefix == SizePrefix::h) return false;
  if (prefix == SizePrefix::natural) return wide_function;
  return capital != (wide_function && traditional);
}

}  // namespace dlgraft::win32::crt
