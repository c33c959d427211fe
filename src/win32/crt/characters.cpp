// <ctype.h> and <wctype.h>.
#include "win32/crt/exports.h"
#include "win32/crt/locale.h"
#include "win32/crt/text.h"

namespace dlgraft::win32::crt {
namespace {

namespace type = character_type;
constexpr uint16_t alphabetic = type::letter | type::upper | type::lower;
constexpr uint16_t alphanumeric = alphabetic | type::digit;
constexpr uint16_t graphic = alphanumeric | type::punctuation;
constexpr uint16_t printing = graphic | type::blank;
constexpr char16_t wide_end_of_file = 0xffff;

// In the tables a tab is not blank, or it would count as printing.
uint16_t types_of_wide(char16_t character) {
  if (character < 0x80) return plain_character_types()[character];
  return character == wide_end_of_file ? 0 : type_of_character(character) & ~type::defined;
}

int narrow_has_type(int character, int mask, const LocaleHandle* handle) {
  return character >= -1 && character <= 0xff ? locale_of(handle).types[character] & mask : 0;
}

int wide_has_type(char16_t character, uint16_t mask) { return types_of_wide(character) & mask; }

template <uint16_t mask>
int is_narrow(int character, const LocaleHandle* handle) {
  return mask == type::blank && character == '\t' ? mask : narrow_has_type(character, mask, handle);
}

template <uint16_t mask>
int is_wide_of(char16_t character) {
  return mask == type::blank && character == '\t' ? mask : wide_has_type(character, mask);
}

template <bool upper>
int narrow_case(int character, const LocaleHandle* handle) {
  if (character < 0 || character > 0xff) return character;
  const auto byte = static_cast<char>(character);
  return upper ? upper_case(locale_of(handle), byte) : lower_case(locale_of(handle), byte);
}

template <bool upper>
char16_t wide_case(char16_t character, const LocaleHandle* handle) {
  const Locale& locale = locale_of(handle);
  return static_cast<char16_t>(upper ? upper_case(locale, character) : lower_case(locale, character));
}

int change_byte_case(const Locale& locale, char byte, char16_t (*change)(char16_t)) {
  const Decoded decoded = decode_character(locale, {&byte, 1});
  if (decoded.status != Decoded::Status::complete) return unit_value(byte);
  const std::string changed = encode_character(locale, change(static_cast<char16_t>(decoded.value)));
  return unit_value(changed.size() == 1 ? changed[0] : byte);
}

const uint16_t* wide_types() {
  static const auto table = [] {
    std::array<uint16_t, 257> types{};
    for (char16_t character = 0; character < 256; ++character) types[character + 1u] = types_of_wide(character);
    return types;
  }();
  return table.data() + 1;
}

// The values of wctrans_t.
enum Mapping : char16_t { no_mapping, to_capital, to_small };

}  // namespace

int lower_case(const Locale& locale, char character) {
  const int value = unit_value(character);
  if (value < 0x80) return ascii_lower(value);
  return (locale.types[value] & type::upper) != 0 ? change_byte_case(locale, character, to_lower) : value;
}

int upper_case(const Locale& locale, char character) {
  const int value = unit_value(character);
  if (value < 0x80) return ascii_upper(value);
  return (locale.types[value] & type::lower) != 0 ? change_byte_case(locale, character, to_upper) : value;
}

int lower_case(const Locale& locale, char16_t character) {
  return locale.is_english(Category::ctype) ? to_lower(character) : ascii_lower(character);
}

int upper_case(const Locale& locale, char16_t character) {
  return locale.is_english(Category::ctype) ? to_upper(character) : ascii_upper(character);
}

// A wide character's type is the same in every locale, so the _l form ignores its last argument.
#define CHARACTER_CLASS(name, mask)                              \
  CRT_EXPORT_LOCALE(is##name, _is##name##_l, is_narrow<(mask)>); \
  CRT_EXPORT(isw##name, is_wide_of<(mask)>);                     \
  CRT_EXPORT(_isw##name##_l, is_wide_of<(mask)>)

CHARACTER_CLASS(alnum, alphanumeric);
CHARACTER_CLASS(alpha, alphabetic);
CHARACTER_CLASS(blank, type::blank);
CHARACTER_CLASS(cntrl, type::control);
CHARACTER_CLASS(digit, type::digit);
CHARACTER_CLASS(graph, graphic);
CHARACTER_CLASS(lower, type::lower);
CHARACTER_CLASS(print, printing);
CHARACTER_CLASS(punct, type::punctuation);
CHARACTER_CLASS(space, type::space);
CHARACTER_CLASS(upper, type::upper);
CHARACTER_CLASS(xdigit, type::hex_digit);

CRT_EXPORT_LOCALE(isleadbyte, _isleadbyte_l, is_narrow<lead_byte>);
CRT_EXPORT_LOCALE(_isctype, _isctype_l, narrow_has_type);
CRT_EXPORT(iswctype, wide_has_type);
CRT_EXPORT(_iswctype_l, wide_has_type);
CRT_EXPORT(is_wctype, wide_has_type);
CRT_EXPORT_LOCALE(tolower, _tolower_l, narrow_case<false>);
CRT_EXPORT_LOCALE(toupper, _toupper_l, narrow_case<true>);
CRT_EXPORT_LOCALE(towlower, _towlower_l, wide_case<false>);
CRT_EXPORT_LOCALE(towupper, _towupper_l, wide_case<true>);
WIN32_EXPORT(crt, int, _tolower, (int capital)) { return capital - 'A' + 'a'; }
WIN32_EXPORT(crt, int, _toupper, (int small)) { return small - 'a' + 'A'; }
WIN32_EXPORT(crt, int, __isascii, (uint32_t character)) { return character < 0x80; }
WIN32_EXPORT(crt, int, iswascii, (char16_t character)) { return character < 0x80; }
WIN32_EXPORT(crt, int, __toascii, (int character)) { return character & 0x7f; }
WIN32_EXPORT(crt, int, __iscsymf, (int c)) { return c == '_' || is_narrow<alphabetic>(c, nullptr) != 0; }
WIN32_EXPORT(crt, int, __iscsym, (int c)) { return c == '_' || is_narrow<alphanumeric>(c, nullptr) != 0; }
WIN32_EXPORT(crt, const uint16_t*, __pctype_func, ()) { return current_locale().types; }
CRT_EXPORT(__pwctype_func, wide_types);
WIN32_EXPORT_DATA(msvcrt, _ctype, plain_character_types() - 1);
WIN32_EXPORT_DATA(crt, _wctype, wide_types() - 1);

WIN32_EXPORT(crt, uint16_t, wctype, (const char* name)) {
  static constexpr struct {
    char name[7];
    uint16_t mask;
  } classes[] = {{"alnum", alphanumeric},  {"alpha", alphabetic},  {"blank", type::blank},
                 {"cntrl", type::control}, {"digit", type::digit}, {"graph", graphic},
                 {"lower", type::lower},   {"print", printing},    {"punct", type::punctuation},
                 {"space", type::space},   {"upper", type::upper}, {"xdigit", type::hex_digit}};
  for (const auto& known : classes) {
    if (std::string_view(name) == known.name) return known.mask;
  }
  return 0;
}

WIN32_EXPORT(crt, Mapping, wctrans, (const char* text)) {
  const std::string_view name = text;
  return name == "toupper" ? to_capital : name == "tolower" ? to_small : no_mapping;
}

WIN32_EXPORT(crt, char16_t, towctrans, (char16_t character, Mapping mapping)) {
  return mapping == to_capital ? wide_case<true>(character, nullptr) : wide_case<false>(character, nullptr);
}

}  // namespace dlgraft::win32::crt
