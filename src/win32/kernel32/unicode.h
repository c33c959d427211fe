// UTF-16, and the properties of its characters.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dlgraft::win32 {

// Between the host's strings and Windows'. A byte that is not UTF-8 becomes a lone surrogate, U+DC80 to U+DCFF, and
// back again, so that every file name makes the round trip.
std::u16string to_utf16(std::string_view text);
std::string to_utf8(std::u16string_view text);

struct DecodedCharacter {
  char32_t value = 0xfffd;
  uint8_t length = 1;  // in code units; if invalid, how many to skip
  bool valid = false;
};
// The first character of a text that is not empty.
DecodedCharacter decode_utf8(std::string_view text);
DecodedCharacter decode_utf16(std::u16string_view text);
void append_utf8(std::string& out, char32_t character);
void append_utf16(std::u16string& out, char32_t character);

char16_t to_upper(char16_t character);
char16_t to_lower(char16_t character);
// Below, at or above zero, by the values of the upper-case characters.
int compare_ignoring_case(std::u16string_view a, std::u16string_view b);

// The C1_ bits of GetStringTypeW, which are also those of the C runtime's iswctype.
namespace character_type {
inline constexpr uint16_t upper = 0x1, lower = 0x2, digit = 0x4, space = 0x8, punctuation = 0x10, control = 0x20,
                          blank = 0x40, hex_digit = 0x80, letter = 0x100, defined = 0x200;
}
uint16_t type_of_character(char16_t character);

}  // namespace dlgraft::win32
