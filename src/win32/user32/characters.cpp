// Letter case and character classes. Narrow text is UTF-8, in which only ASCII's characters are single bytes.
#include <span>

#include "base/units.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

using CaseChange = char16_t (*)(char16_t);

// A character whose other case has another length in UTF-8 stays as it is.
template <CaseChange change, typename Char>
DWORD change_case_of_buffer(Char* text, DWORD length) {
  if (text == nullptr) return 0;
  if constexpr (std::is_same_v<Char, WCHAR>) {
    for (WCHAR& unit : std::span(text, length)) unit = change(unit);
  } else {
    for (size_t at = 0; at < length;) {
      const DecodedCharacter old = decode_utf8({text + at, length - at});
      std::string changed;
      if (old.valid && old.value <= 0xffff) append_utf8(changed, change(static_cast<char16_t>(old.value)));
      if (changed.size() == old.length) changed.copy(text + at, old.length);
      at += old.length;
    }
  }
  return length;
}

// In place of a text it takes a single character.
template <CaseChange change, typename Char>
uint64_t change_case_of_text(Char* text) {
  if (address_of(text).value > 0xffff) {
    change_case_of_buffer<change>(text, static_cast<DWORD>(std::basic_string_view(text).size()));
    return address_of(text).value;
  }
  auto single = static_cast<Char>(address_of(text).value);
  change_case_of_buffer<change>(&single, 1);
  return static_cast<std::make_unsigned_t<Char>>(single);
}

template <uint16_t types, typename Char>
BOOL has_character_type(Char character) {
  const auto unit = static_cast<std::make_unsigned_t<Char>>(character);
  return (sizeof(Char) > 1 || unit < 0x80) && (type_of_character(unit) & types) != 0;
}

template <typename Char>
bool continues_character(Char unit) {
  return sizeof(Char) == 1 ? (unit & 0xc0) == 0x80 : (unit & 0xfc00) == 0xdc00;
}

template <typename Char>
const Char* next_character(const Char* text) {
  if (*text != 0) ++text;
  while (continues_character(*text)) ++text;
  return text;
}

template <typename Char>
const Char* previous_character(const Char* start, const Char* text) {
  if (text > start) --text;
  while (text > start && continues_character(*text)) --text;
  return text;
}

}  // namespace

WIN32_EXPORT_AS(user32, CharUpperA, change_case_of_text<to_upper, char>);
WIN32_EXPORT_AS(user32, CharUpperW, change_case_of_text<to_upper, WCHAR>);
WIN32_EXPORT_AS(user32, CharLowerA, change_case_of_text<to_lower, char>);
WIN32_EXPORT_AS(user32, CharLowerW, change_case_of_text<to_lower, WCHAR>);
WIN32_EXPORT_AS(user32, CharUpperBuffA, change_case_of_buffer<to_upper, char>);
WIN32_EXPORT_AS(user32, CharUpperBuffW, change_case_of_buffer<to_upper, WCHAR>);
WIN32_EXPORT_AS(user32, CharLowerBuffA, change_case_of_buffer<to_lower, char>);
WIN32_EXPORT_AS(user32, CharLowerBuffW, change_case_of_buffer<to_lower, WCHAR>);
WIN32_EXPORT_AS(user32, IsCharAlphaA, has_character_type<character_type::letter, char>);
WIN32_EXPORT_AS(user32, IsCharAlphaW, has_character_type<character_type::letter, WCHAR>);
WIN32_EXPORT_AS(user32, IsCharAlphaNumericA, has_character_type<character_type::letter | character_type::digit, char>);
WIN32_EXPORT_AS(user32, IsCharAlphaNumericW, has_character_type<character_type::letter | character_type::digit, WCHAR>);
WIN32_EXPORT_AS(user32, IsCharUpperA, has_character_type<character_type::upper, char>);
WIN32_EXPORT_AS(user32, IsCharUpperW, has_character_type<character_type::upper, WCHAR>);
WIN32_EXPORT_AS(user32, IsCharLowerA, has_character_type<character_type::lower, char>);
WIN32_EXPORT_AS(user32, IsCharLowerW, has_character_type<character_type::lower, WCHAR>);
WIN32_EXPORT_A_AND_W(user32, CharNext, next_character);
WIN32_EXPORT_A_AND_W(user32, CharPrev, previous_character);

}  // namespace dlgraft::win32
