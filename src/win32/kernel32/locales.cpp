#include "win32/kernel32/locales.h"

#include <cstdlib>

#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD LOCALE_ILANGUAGE = 0x1, LOCALE_IDEFAULTLANGUAGE = 0x9, LOCALE_SNAME = 0x5c;
constexpr DWORD LOCALE_RETURN_NUMBER = 0x20000000;
constexpr DWORD MUI_LANGUAGE_ID = 4, MUI_LANGUAGE_NAME = 8;
constexpr DWORD united_states = 244;

// Runs of items: the first one's number in hexadecimal, and then the values, which "|" separates. One text, since a
// table of strings would cost every host a relocation for each.
constexpr std::string_view english_items =
    "1|0409|English (United States)|ENU|English|1|United States|USA|United States|0409|1|65001|,|1|.|,|3;0|2|1|"
    "0123456789|$|USD|.|,|3;0|2|2|0|0|/|:|M/d/yyyy|dddd, MMMM d, yyyy|0|0|0|1|0|0|0|AM|PM\n"
    "2a|Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday|Mon|Tue|Wed|Thu|Fri|Sat|Sun\n"
    "38|January|February|March|April|May|June|July|August|September|October|November|December\n"
    "44|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec\n"
    "50||-|3|0|1|0|1|0\n"
    "59|en|US|244|en-US|h:mm:ss\n"
    "60|Mo|Tu|We|Th|Fr|Sa|Su|eng|USA|NaN|∞|-∞|Latn;|en|en-US|English|0|0|English (United States)|"
    "English (United States)|1|1|%|‰|MMMM d|h:mm tt\n"
    "1001|English|United States|h:mm:ss tt|65001|0|MMMM yyyy|US Dollar|US Dollar|1|1|0|6|0|||1|10000|037|Default|1\n";

constexpr std::string_view where_invariant_differs =
    "1|007f|Invariant Language (Invariant Country)|IVL|Invariant Language|1|Invariant Country|IVC|Invariant "
    "Country|007f\n"
    "d|0\n"
    "14|¤|XDR\n"
    "1f|MM/dd/yyyy|dddd, dd MMMM yyyy|0|1|1|1|1|1|1\n"
    "59|iv|IV|39070||HH:mm:ss\n"
    "67|ivl|IVC|NaN|Infinity|-Infinity|Latn;|\n"
    "79|HH:mm\n"
    "1001|Invariant Language|Invariant Country|HH:mm:ss|65001|0|yyyy MMMM\n";

std::optional<std::string_view> item_in(std::string_view runs, DWORD item) {
  while (!runs.empty()) {
    std::string_view run = take_field(runs, "\n");
    for (auto number = std::strtoul(run.data(), nullptr, 16); run.find('|') != std::string_view::npos; ++number) {
      take_field(run, "|");
      if (number == item) return run.substr(0, run.find('|'));
    }
  }
  return std::nullopt;
}

template <typename Char, typename Key>
int get_locale_information(Key key, DWORD type, Char* buffer, int capacity) {
  const auto locale = find_locale(key);
  if (!locale) return 0;
  const DWORD item = type & 0xffff;
  const auto text = locale_item(*locale, item);
  if (!text) return failure(ERROR_INVALID_FLAGS);
  if (!(type & LOCALE_RETURN_NUMBER)) return copy_terminated(*text, buffer, capacity);

  const std::string digits(*text);
  char* end = nullptr;
  const int base = item == LOCALE_ILANGUAGE || item == LOCALE_IDEFAULTLANGUAGE ? 16 : 10;
  const auto number = static_cast<DWORD>(std::strtoul(digits.c_str(), &end, base));
  if (digits.empty() || *end != 0) return failure(ERROR_INVALID_FLAGS);
  Char units[sizeof number / sizeof(Char)];
  std::memcpy(units, &number, sizeof number);
  return copy_units<Char>({units, std::size(units)}, buffer, capacity);
}

Locale default_locale() { return Locale::english; }
int get_default_locale_name(WCHAR* buffer, int capacity) { return copy_terminated("en-US", buffer, capacity); }

template <typename Char>
BOOL enumerate_locales(BOOL(WINAPI* visit)(Char*)) {
  if (visit == nullptr) return failure(ERROR_INVALID_PARAMETER);
  Char id[] = {'0', '0', '0', '0', '0', '4', '0', '9', 0};
  call_dll(visit, id);
  return TRUE;
}

BOOL get_preferred_languages(DWORD flags, ULONG* count, WCHAR* buffer, ULONG* size) {
  const std::string list = std::string(flags & MUI_LANGUAGE_ID ? "0409" : "en-US") + '\0';
  const int used = copy_terminated(list, buffer, static_cast<int>(*size));
  *count = 1;
  *size = static_cast<ULONG>(list.size() + 1);
  return used != 0;
}

template <typename Char>
int get_geographic_information(DWORD place, DWORD type, Char* buffer, int capacity) {
  if (place != united_states) return failure(ERROR_INVALID_PARAMETER);
  const auto text =
      item_in("1|244|39.45|-98.908|US|USA|en-us|00000409|United States|United States of America\nc|840\n", type);
  return text ? copy_terminated(*text, buffer, capacity) : failure(ERROR_INVALID_FLAGS, 0);
}

struct ThreadLocale : ThreadState {
  Locale locale = Locale::english;
};

}  // namespace

std::optional<Locale> find_locale(DWORD id) {
  // Those with no language of their own stand for one default or another.
  const bool is_default = (id & 0x3ff) == 0 && id <= 0x1400;
  if (is_default || id == 0x9 || id == static_cast<DWORD>(Locale::english)) return Locale::english;
  if (id == static_cast<DWORD>(Locale::invariant)) return Locale::invariant;
  return failure(ERROR_INVALID_PARAMETER).nothing();
}

std::optional<Locale> find_locale(const WCHAR* name) {
  if (name == nullptr) return Locale::english;
  if (*name == 0) return Locale::invariant;
  for (const std::u16string_view known : {u"en-US", u"en_US", u"en", u"!x-sys-default-locale"}) {
    if (compare_ignoring_case(name, known) == 0) return Locale::english;
  }
  return failure(ERROR_INVALID_PARAMETER).nothing();
}

std::optional<std::string_view> locale_item(Locale locale, DWORD item) {
  const auto own = locale == Locale::invariant ? item_in(where_invariant_differs, item) : std::nullopt;
  return own ? own : item_in(english_items, item);
}

WIN32_EXPORT_AS(kernel32, GetLocaleInfoA, get_locale_information<char, DWORD>);
WIN32_EXPORT_AS(kernel32, GetLocaleInfoW, get_locale_information<WCHAR, DWORD>);
WIN32_EXPORT_AS(kernel32, GetLocaleInfoEx, get_locale_information<WCHAR, const WCHAR*>);

WIN32_EXPORT_AS(kernel32, GetUserDefaultLCID, default_locale);
WIN32_EXPORT_AS(kernel32, GetUserDefaultLangID, default_locale);
WIN32_EXPORT_AS(kernel32, GetUserDefaultUILanguage, default_locale);
WIN32_EXPORT_AS(kernel32, GetSystemDefaultLCID, default_locale);
WIN32_EXPORT_AS(kernel32, GetSystemDefaultLangID, default_locale);
WIN32_EXPORT_AS(kernel32, GetSystemDefaultUILanguage, default_locale);
WIN32_EXPORT_AS(kernel32, GetThreadUILanguage, default_locale);
WIN32_EXPORT_AS(kernel32, GetUserDefaultLocaleName, get_default_locale_name);
WIN32_EXPORT_AS(kernel32, GetSystemDefaultLocaleName, get_default_locale_name);
WIN32_EXPORT_AS(kernel32, GetUserPreferredUILanguages, get_preferred_languages);
WIN32_EXPORT_AS(kernel32, GetSystemPreferredUILanguages, get_preferred_languages);
WIN32_EXPORT_AS(kernel32, GetThreadPreferredUILanguages, get_preferred_languages);
WIN32_EXPORT(kernel32, Locale, GetThreadLocale, ()) { return per_thread<ThreadLocale>().locale; }

// Languages that are not installed are passed over, which leaves English either way.
WIN32_EXPORT(kernel32, BOOL, SetThreadPreferredUILanguages, (DWORD flags, const WCHAR* list, ULONG* count)) {
  if ((flags & MUI_LANGUAGE_ID) && (flags & MUI_LANGUAGE_NAME)) return failure(ERROR_INVALID_PARAMETER);
  bool has_english = false;
  for (; list != nullptr && *list != 0; list += std::u16string_view(list).size() + 1) {
    has_english |= compare_ignoring_case(list, flags & MUI_LANGUAGE_ID ? u"0409" : u"en-US") == 0;
  }
  store_if_wanted(count, has_english);
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, SetThreadLocale, (DWORD id)) {
  const auto locale = find_locale(id);
  if (locale) per_thread<ThreadLocale>().locale = *locale;
  return locale.has_value();
}

WIN32_EXPORT(kernel32, BOOL, IsValidLocale, (DWORD id)) { return (id & 0x3ff) != 0 && find_locale(id); }
WIN32_EXPORT(kernel32, BOOL, IsValidLocaleName, (const WCHAR* name)) { return name != nullptr && find_locale(name); }
WIN32_EXPORT(kernel32, Locale, LocaleNameToLCID, (const WCHAR* name)) { return find_locale(name).value_or(Locale{}); }

WIN32_EXPORT(kernel32, int, LCIDToLocaleName, (DWORD id, WCHAR* buffer, int capacity)) {
  return get_locale_information(id, LOCALE_SNAME, buffer, capacity);
}

// A name that matches nothing resolves to the empty one.
WIN32_EXPORT(kernel32, int, ResolveLocaleName, (const WCHAR* name, WCHAR* buffer, int capacity)) {
  const bool is_english = name == nullptr ||
                          compare_ignoring_case(std::u16string_view(name).substr(0, 3), u"en-") == 0 ||
                          find_locale(name) == Locale::english;
  return copy_terminated(is_english ? "en-US" : "", buffer, capacity);
}

WIN32_EXPORT_A_AND_W(kernel32, EnumSystemLocales, enumerate_locales);

WIN32_EXPORT(kernel32, BOOL, EnumSystemLocalesEx,
             (BOOL(WINAPI * visit)(WCHAR*, DWORD, LONG_PTR), DWORD /*flags*/, LONG_PTR argument)) {
  constexpr DWORD windows_and_specific = 0x21;
  if (visit == nullptr) return failure(ERROR_INVALID_PARAMETER);
  WCHAR name[] = u"en-US";
  call_dll(visit, name, windows_and_specific, argument);
  return TRUE;
}

WIN32_EXPORT(kernel32, LONG, GetUserGeoID, (DWORD kind)) {
  constexpr DWORD GEOCLASS_NATION = 16;
  return kind == GEOCLASS_NATION ? LONG{united_states} : -1;
}
WIN32_EXPORT_A_AND_W(kernel32, GetGeoInfo, get_geographic_information);

}  // namespace dlgraft::win32
