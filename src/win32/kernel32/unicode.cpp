#include "win32/kernel32/unicode.h"

#include <algorithm>

#include "win32/os/charset.h"

namespace dlgraft::win32 {
namespace {

constexpr char16_t escaped_byte_base = 0xdc00;

bool is_surrogate(char32_t unit) { return unit >= 0xd800 && unit <= 0xdfff; }
bool is_latin1_upper(char16_t c) { return (c >= 'A' && c <= 'Z') || (c >= 0xc0 && c <= 0xde && c != 0xd7); }
bool is_latin1_lower(char16_t c) { return (c >= 'a' && c <= 'z') || (c >= 0xe0 && c <= 0xfe && c != 0xf7); }

// The first digit of each decimal system.
constexpr char16_t zeros[] = {0x660, 0x6f0, 0x7c0, 0x966, 0x9e6, 0xa66,  0xae6,  0xb66,  0xbe6, 0xc66,
                              0xce6, 0xd66, 0xe50, 0xed0, 0xf20, 0x1040, 0x17e0, 0x1810, 0xff10};

uint16_t type_of_latin1(char16_t c) {
  using namespace character_type;
  const bool is_hex_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'f';
  if (is_latin1_upper(c)) return upper | letter | (is_hex_letter ? hex_digit : 0);
  if (is_latin1_lower(c) || c == 0xdf || c == 0xff) return lower | letter | (is_hex_letter ? hex_digit : 0);
  if (c >= '0' && c <= '9') return digit | hex_digit;
  if (c == ' ' || c == 0xa0) return space | blank;
  if (c == '\t') return control | space | blank;
  if ((c >= '\n' && c <= '\r') || c == 0x85) return control | space;
  if (c < ' ' || (c >= 0x7f && c < 0xa0)) return control;
  if (c == 0xaa || c == 0xb5 || c == 0xba) return punctuation | lower | letter;
  if (c == 0xb2 || c == 0xb3 || c == 0xb9) return punctuation | digit;
  return c == 0xad ? punctuation | control : punctuation;
}

char16_t within_one_unit(char32_t mapped, char16_t original) {
  // Windows' tables never map into ASCII from beyond it, as Unicode's do for the dotless i and the Kelvin sign.
  return mapped >= 0x80 && mapped <= 0xffff ? static_cast<char16_t>(mapped) : original;
}

}  // namespace

DecodedCharacter decode_utf8(std::string_view text) {
  const auto first = static_cast<uint8_t>(text[0]);
  if (first < 0x80) return {first, 1, true};
  if (first < 0xc2 || first > 0xf4) return {};
  const uint8_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  // The range of the second byte rules out overlong forms, surrogates, and values past U+10FFFF.
  uint8_t lowest = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  uint8_t highest = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  char32_t value = first & (0x7fU >> length);
  for (uint8_t taken = 1; taken < length; ++taken) {
    const uint8_t next = taken < text.size() ? static_cast<uint8_t>(text[taken]) : 0;
    if (next < lowest || next > highest) return {.length = taken};
    value = value << 6 | (next & 0x3fU);
    lowest = 0x80;
    highest = 0xbf;
  }
  return {value, length, true};
}

DecodedCharacter decode_utf16(std::u16string_view text) {
  if (!is_surrogate(text[0])) return {text[0], 1, true};
  if (text[0] >= 0xdc00 || text.size() < 2 || text[1] < 0xdc00 || text[1] > 0xdfff) return {};
  return {0x10000 + ((text[0] & 0x3ffU) << 10 | (text[1] & 0x3ffU)), 2, true};
}

void append_utf8(std::string& out, char32_t character) {
  if (character < 0x80) return out.push_back(static_cast<char>(character));
  int following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  out.push_back(static_cast<char>(0xff80U >> following | character >> (6 * following)));
  while (following-- > 0) out.push_back(static_cast<char>(0x80 | (character >> (6 * following) & 0x3f)));
}

void append_utf16(std::u16string& out, char32_t character) {
  if (character < 0x10000) return out.push_back(static_cast<char16_t>(character));
  out.push_back(static_cast<char16_t>(0xd800 + ((character - 0x10000) >> 10)));
  out.push_back(static_cast<char16_t>(0xdc00 + (character & 0x3ff)));
}

std::u16string to_utf16(std::string_view text) {
  std::u16string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const DecodedCharacter next = decode_utf8(text);
    append_utf16(out, next.valid ? next.value : char32_t{escaped_byte_base} + static_cast<uint8_t>(text[0]));
    text.remove_prefix(next.valid ? next.length : 1);
  }
  return out;
}

std::string to_utf8(std::u16string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const DecodedCharacter next = decode_utf16(text);
    if (!next.valid && (text[0] & 0xff80) == escaped_byte_base + 0x80) {
      out.push_back(static_cast<char>(text[0]));
    } else {
      append_utf8(out, next.value);
    }
    text.remove_prefix(next.length);
  }
  return out;
}

char16_t to_upper(char16_t character) {
  if (character >= 0x100) return within_one_unit(os::upper_case_of(character), character);
  if (character == 0xff) return 0x178;
  return is_latin1_lower(character) ? static_cast<char16_t>(character - 0x20) : character;
}

char16_t to_lower(char16_t character) {
  if (character >= 0x100) return within_one_unit(os::lower_case_of(character), character);
  return is_latin1_upper(character) ? static_cast<char16_t>(character + 0x20) : character;
}

int compare_ignoring_case(std::u16string_view a, std::u16string_view b) {
  for (size_t at = 0; at < a.size() && at < b.size(); ++at) {
    if (a[at] == b[at]) continue;
    if (const int difference = to_upper(a[at]) - to_upper(b[at]); difference != 0) return difference;
  }
  return a.size() < b.size() ? -1 : a.size() > b.size();
}

uint16_t type_of_character(char16_t character) {
  using namespace character_type;
  if (character < 0x100) return type_of_latin1(character) | defined;
  const auto is_among_digits = [&](char16_t zero) { return character >= zero && character < zero + 10; };
  if (std::any_of(std::begin(zeros), std::end(zeros), is_among_digits)) return digit | defined;
  const os::CharacterFacts facts = os::facts_about(character);
  return static_cast<uint16_t>(facts.upper * upper | facts.lower * lower | facts.letter * letter | facts.space * space |
                               facts.blank * blank | facts.punctuation * punctuation | facts.control * control |
                               (facts.printable || facts.control || is_surrogate(character)) * defined);
}

}  // namespace dlgraft::win32
