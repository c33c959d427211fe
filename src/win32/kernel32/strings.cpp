// Comparing, mapping and classifying text. Every locale sorts as English does.
#include <algorithm>

#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD NORM_IGNORECASE = 0x1, NORM_IGNORENONSPACE = 0x2, NORM_IGNORESYMBOLS = 0x4, SORT_DIGITSASNUMBERS = 0x8,
                LINGUISTIC_IGNORECASE = 0x10, LINGUISTIC_IGNOREDIACRITIC = 0x20, SORT_STRINGSORT = 0x1000;
constexpr DWORD LCMAP_LOWERCASE = 0x100, LCMAP_UPPERCASE = 0x200, LCMAP_SORTKEY = 0x400, LCMAP_BYTEREV = 0x800,
                east_asian_mappings = 0x6f00000;
constexpr int CSTR_EQUAL = 2;

bool is_accent(char16_t character) { return character >= 0x300 && character < 0x370; }
bool is_digit(char16_t character) { return character >= '0' && character <= '9'; }
bool is_symbol(char16_t character) {
  return character < 0xd800 && !is_accent(character) &&
         !(type_of_character(character) & (character_type::letter | character_type::digit));
}

// Latin letters as their base and a combining accent. Beyond Latin-1, any distinct accent will do.
std::u16string decomposed(std::u16string_view text) {
  constexpr std::string_view bases =  // from U+00E0
      "aaaaaa.ceeeeiiiidnooooo.ouuuuy.yaaaaaaccccccccddddeeeeeeeeeegggggggghhhhiiiiiiiiii..jjkk.llllllllll"
      "nnnnnnn..oooooo..rrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzz";
  constexpr std::u16string_view latin1_accents =
      u"\u0300\u0301\u0302\u0303\u0308\u030a.\u0327\u0300\u0301\u0302\u0308"
      u"\u0300\u0301\u0302\u0308\u0335\u0303\u0300\u0301\u0302\u0303\u0308.\u0338\u0300\u0301\u0302\u0308\u0301.\u0308";
  static_assert(bases.size() == 0x17f - 0xe0 && latin1_accents.size() == 32);
  std::u16string out;
  for (const char16_t character : text) {
    const char16_t lower = to_lower(character);
    const auto in_its_case = [&](char base) { return static_cast<char16_t>(lower == character ? base : base - 0x20); };
    const size_t index = lower - size_t{0xe0};
    if (index < bases.size() && bases[index] != '.') {
      out +=
          {in_its_case(bases[index]), index < 32 ? latin1_accents[index] : static_cast<char16_t>(0x340 + index % 0x30)};
    } else if (lower == u'ß' || lower == u'æ' || lower == u'œ') {
      out += {in_its_case(lower == u'ß' ? 's' : lower == u'æ' ? 'a' : 'o'), in_its_case(lower == u'ß' ? 's' : 'e')};
    } else {
      out += character;
    }
  }
  return out;
}

// Three bytes, none of them below 2: those end the key and its sections.
void append_weight(std::string& key, size_t weight) {
  for (const int shift : {14, 7, 0}) key += static_cast<char>(2 + (weight >> shift & 0x7f));
}

// Symbols sort before digits, and digits before letters.
size_t base_weight(char16_t lower) {
  constexpr std::u16string_view ascii_symbols = u"'- \t\n\v\f\r!\"#$%&()*,./:;?@[\\]^_`{|}~+<=>";
  if (const size_t place = ascii_symbols.find(lower); place != std::u16string_view::npos) return place;
  return (is_symbol(lower) ? 0x100U : 0x20000U) + lower;
}

// Bytes that compare as the texts do: by base letters, then accents, then case, then hyphens and apostrophes.
std::string sort_key(std::u16string_view given, DWORD flags) {
  const std::u16string text = decomposed(given);
  std::string bases, accents, cases, joiners;
  for (size_t at = 0; at < text.size(); ++at) {
    const char16_t character = text[at];
    if (character == 0 || ((flags & NORM_IGNORESYMBOLS) && is_symbol(character))) continue;
    if (is_accent(character)) {
      if (!accents.empty()) accents.back() = static_cast<char>(3 + character - 0x300);
    } else if ((character == '-' || character == '\'') && !(flags & SORT_STRINGSORT)) {
      append_weight(joiners, bases.size() + (character == '-'));
    } else {
      if ((flags & SORT_DIGITSASNUMBERS) && is_digit(character) && (at == 0 || !is_digit(text[at - 1]))) {
        // A longer number is a greater one.
        const size_t end = std::min(text.find_first_not_of(u"0123456789", at), text.size());
        at = std::min(text.find_first_not_of(u'0', at), end - 1);
        append_weight(bases, 0x10100 + std::min<size_t>(end - at, 0xfe00));
      }
      append_weight(bases, base_weight(to_lower(text[at])));
      accents += '\2';
      cases += to_lower(character) == character ? '\2' : '\3';
    }
  }
  if (flags & (NORM_IGNORENONSPACE | LINGUISTIC_IGNOREDIACRITIC)) accents.clear();
  if (flags & (NORM_IGNORECASE | LINGUISTIC_IGNORECASE)) cases.clear();
  return concat(bases, "\1", accents, "\1", cases, "\1", joiners);
}

std::u16string widened(std::string_view text) { return to_utf16(text); }
std::u16string widened(std::u16string_view text) { return std::u16string(text); }
int sign_of(int number) { return (number > 0) - (number < 0); }

// A negative length takes the terminator along.
template <typename Char>
std::u16string with_terminator(const Char* text, int length) {
  return widened(counted_text(text, length)).append(length < 0 ? 1 : 0, u'\0');
}

// The locale is a number or a name, in one register either way.
template <typename Char>
int compare(uintptr_t /*locale*/, DWORD flags, const Char* a, int a_length, const Char* b, int b_length) {
  if (a == nullptr || b == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const std::string first = sort_key(widened(counted_text(a, a_length)), flags);
  return CSTR_EQUAL + sign_of(first.compare(sort_key(widened(counted_text(b, b_length)), flags)));
}

template <typename Char>
int map(uintptr_t /*locale*/, DWORD flags, const Char* source, int length, Char* buffer, int capacity) {
  if (source == nullptr || length == 0) return failure(ERROR_INVALID_PARAMETER);
  const DWORD to_case = flags & (LCMAP_LOWERCASE | LCMAP_UPPERCASE);
  if (flags == 0 || (flags & east_asian_mappings) || (to_case != 0 && (flags & LCMAP_SORTKEY))) {
    return failure(ERROR_INVALID_FLAGS);
  }
  std::u16string text = with_terminator(source, length);
  // A key is bytes, in either form.
  if (flags & LCMAP_SORTKEY) return copy_terminated(sort_key(text, flags), reinterpret_cast<char*>(buffer), capacity);

  if (flags & NORM_IGNORENONSPACE) std::erase_if(text = decomposed(text), is_accent);
  if (flags & NORM_IGNORESYMBOLS) std::erase_if(text, [](char16_t each) { return each != 0 && is_symbol(each); });
  bool starts_word = true;
  for (char16_t& character : text) {
    // Both flags together ask for title case.
    const bool upper = to_case == LCMAP_UPPERCASE || (to_case != LCMAP_LOWERCASE && starts_word);
    if (to_case > LCMAP_UPPERCASE) starts_word = is_symbol(character) && character != '\'';
    if (to_case != 0) character = upper ? to_upper(character) : to_lower(character);
    if (flags & LCMAP_BYTEREV) character = __builtin_bswap16(character);
  }
  if constexpr (std::is_same_v<Char, char>) {
    return copy_units<char>(to_utf8(text), buffer, capacity);
  } else {
    return copy_units<WCHAR>(text, buffer, capacity);
  }
}

template <typename Char>
BOOL classify(uintptr_t /*locale*/, DWORD kind, const Char* text, int length, WORD* types) {
  constexpr DWORD CT_CTYPE1 = 1;
  if (text == nullptr || types == nullptr) return failure(ERROR_INVALID_PARAMETER);
  if (kind != CT_CTYPE1) return failure(ERROR_INVALID_FLAGS);
  for (const char16_t character : with_terminator(text, length)) *types++ = type_of_character(character);
  return TRUE;
}

// The lstr functions take null for an empty string.
template <typename Char>
int length_of(const Char* text) {
  return text != nullptr ? static_cast<int>(std::char_traits<Char>::length(text)) : 0;
}

template <typename Char, DWORD Flags>
int compare_terminated(const Char* a, const Char* b) {
  if (a == nullptr || b == nullptr) return (a != nullptr) - (b != nullptr);
  return compare(0, Flags, a, -1, b, -1) - CSTR_EQUAL;
}

template <typename Char>
Char* copy_at_most(Char* to, const Char* from, int capacity) {
  if (to == nullptr || from == nullptr) return failure(ERROR_INVALID_PARAMETER);
  Char* end = to;
  for (auto room = static_cast<unsigned>(capacity); room > 1 && *from != 0; --room) *end++ = *from++;
  if (capacity != 0) *end = 0;
  return to;
}

template <typename Char>
Char* copy_string(Char* to, const Char* from) {
  return copy_at_most(to, from, INT32_MAX);
}

template <typename Char>
Char* concatenate(Char* to, const Char* from) {
  return copy_string(to + length_of(to), from) != nullptr ? to : nullptr;
}

}  // namespace

WIN32_EXPORT_A_AND_W(kernel32, CompareString, compare);
WIN32_EXPORT_AS(kernel32, CompareStringEx, compare<WCHAR>);
WIN32_EXPORT_A_AND_W(kernel32, LCMapString, map);
WIN32_EXPORT_AS(kernel32, LCMapStringEx, map<WCHAR>);
WIN32_EXPORT_A_AND_W(kernel32, GetStringTypeEx, classify);
WIN32_EXPORT_AS(kernel32, GetStringTypeA, classify<char>);

WIN32_EXPORT(kernel32, BOOL, GetStringTypeW, (DWORD kind, const WCHAR* text, int length, WORD* types)) {
  return classify(0, kind, text, length, types);
}

WIN32_EXPORT(kernel32, int, CompareStringOrdinal,
             (const WCHAR* a, int a_length, const WCHAR* b, int b_length, BOOL ignore_case)) {
  if (a == nullptr || b == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const std::u16string_view first = counted_text(a, a_length);
  const std::u16string_view second = counted_text(b, b_length);
  return CSTR_EQUAL + sign_of(ignore_case ? compare_ignoring_case(first, second) : first.compare(second));
}

WIN32_EXPORT_A_AND_W(kernel32, lstrlen, length_of);
WIN32_EXPORT_A_AND_W(kernel32, lstrcpy, copy_string);
WIN32_EXPORT_A_AND_W(kernel32, lstrcpyn, copy_at_most);
WIN32_EXPORT_A_AND_W(kernel32, lstrcat, concatenate);
WIN32_EXPORT_AS(kernel32, lstrcmpA, compare_terminated<char, 0>);
WIN32_EXPORT_AS(kernel32, lstrcmpW, compare_terminated<WCHAR, 0>);
WIN32_EXPORT_AS(kernel32, lstrcmpiA, compare_terminated<char, NORM_IGNORECASE>);
WIN32_EXPORT_AS(kernel32, lstrcmpiW, compare_terminated<WCHAR, NORM_IGNORECASE>);

// Rounded half away from zero, and -1 if there is no answer.
WIN32_EXPORT(kernel32, int, MulDiv, (int number, int numerator, int denominator)) {
  if (denominator == 0) return -1;
  const int64_t product = int64_t{number} * numerator;
  const int64_t half = std::abs(int64_t{denominator}) / 2;
  const int64_t quotient = (product + (product < 0 ? -half : half)) / denominator;
  return std::abs(quotient) <= INT32_MAX ? static_cast<int>(quotient) : -1;
}

}  // namespace dlgraft::win32
