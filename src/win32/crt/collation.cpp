// The string functions that depend on the locale: letter case, and sorting order.
#include <algorithm>
#include <climits>

#include "win32/crt/exports.h"
#include "win32/crt/locale.h"
#include "win32/crt/text.h"

namespace dlgraft::win32::crt {
namespace {

constexpr int comparison_error = INT_MAX;  // _NLSCMPERROR

template <typename Char>
int compare_caseless_up_to(const Char* a, const Char* b, size_t limit, const LocaleHandle* handle) {
  if (limit != 0 && (a == nullptr || b == nullptr)) return rejected(comparison_error);
  const Locale& locale = locale_of(handle);
  for (; limit != 0; ++a, ++b, --limit) {
    const int difference = *a == *b ? 0 : lower_case(locale, *a) - lower_case(locale, *b);
    if (difference != 0 || *a == 0) return difference;
  }
  return 0;
}

template <typename Char>
int compare_caseless(const Char* a, const Char* b, const LocaleHandle* handle) {
  return compare_caseless_up_to(a, b, SIZE_MAX, handle);
}

int compare_bytes_caseless(const char* a, const char* b, size_t size, const LocaleHandle* handle) {
  int difference = 0;
  for (size_t index = 0; index < size && difference == 0; ++index) {
    if (a == nullptr || b == nullptr) return rejected(comparison_error);
    difference = compare_caseless_up_to(a + index, b + index, 1, handle);
  }
  return difference;
}

template <typename Char, bool upper>
Errno change_case_checked(Char* text, size_t capacity, const LocaleHandle* handle) {
  if (text == nullptr || bounded(text, capacity).size() == capacity) return reject_and_empty(text, capacity);
  const Locale& locale = locale_of(handle);
  for (; *text != 0; ++text) {
    if constexpr (!is_wide<Char>) {
      if ((locale.types[unit_value(*text)] & lead_byte) != 0 && text[1] != 0) {
        ++text;
        continue;
      }
    }
    *text = static_cast<Char>(upper ? upper_case(locale, *text) : lower_case(locale, *text));
  }
  return Errno::none;
}

template <typename Char, bool upper>
Char* change_case(Char* text, const LocaleHandle* handle) {
  change_case_checked<Char, upper>(text, SIZE_MAX, handle);
  return text;
}

// A string whose plain order is the locale's order of `text`. English puts punctuation before digits and those before
// letters, and looks at case only to break a tie, small letters first.
template <typename Char>
std::basic_string<Char> sort_key(const Locale& locale, Text<Char> text, bool ignore_case) {
  std::basic_string<Char> key;
  if (!locale.is_english(Category::collate)) {
    for (const Char unit : text) key += ignore_case ? static_cast<Char>(lower_case(locale, unit)) : unit;
    return key;
  }
  std::basic_string<Char> cases;
  for (const Char unit : text) {
    const int small = is_wide<Char> ? to_lower(static_cast<char16_t>(unit)) : lower_case(locale, unit);
    key += static_cast<Char>(is_digit(small) ? 3 : digit_value(small) < 36 || small >= 0x80 ? 4 : 2);
    key += static_cast<Char>(small);
    cases += static_cast<Char>(small == unit_value(unit) ? 2 : 3);
  }
  return ignore_case ? key : key + static_cast<Char>(1) + cases;
}

template <typename Char, bool ignore_case>
int collate_up_to(const Char* a, const Char* b, size_t limit, const LocaleHandle* handle) {
  if (limit != 0 && (a == nullptr || b == nullptr)) return rejected(comparison_error);
  const Locale& locale = locale_of(handle);
  const auto key = [&](const Char* text) { return sort_key(locale, bounded(text, limit), ignore_case); };
  return std::clamp(key(a).compare(key(b)), -1, 1);
}

template <typename Char, bool ignore_case>
int collate(const Char* a, const Char* b, const LocaleHandle* handle) {
  return collate_up_to<Char, ignore_case>(a, b, SIZE_MAX, handle);
}

template <typename Char>
size_t transform(Char* target, const Char* source, size_t capacity, const LocaleHandle* handle) {
  if (source == nullptr || (target == nullptr && capacity != 0)) return rejected(size_t{INT_MAX});
  const auto key = sort_key<Char>(locale_of(handle), source, false);
  std::copy_n(key.c_str(), std::min(key.size() + 1, capacity), target);
  return key.size();
}

}  // namespace

CRT_EXPORT_LOCALE_PAIR(_stricmp, _stricmp_l, _wcsicmp, _wcsicmp_l, compare_caseless);
CRT_EXPORT_LOCALE_PAIR(_strnicmp, _strnicmp_l, _wcsnicmp, _wcsnicmp_l, compare_caseless_up_to);
CRT_EXPORT_LOCALE(_memicmp, _memicmp_l, compare_bytes_caseless);
CRT_EXPORT(_strcmpi, in_current_locale<compare_caseless<char>>);
CRT_EXPORT(_mbsicmp, in_current_locale<compare_caseless<char>>);
CRT_EXPORT(_mbsnbicmp, in_current_locale<compare_caseless_up_to<char>>);
CRT_EXPORT_LOCALE_PAIR(_strlwr, _strlwr_l, _wcslwr, _wcslwr_l, change_case, false);
CRT_EXPORT_LOCALE_PAIR(_strupr, _strupr_l, _wcsupr, _wcsupr_l, change_case, true);
CRT_EXPORT_LOCALE_PAIR(_strlwr_s, _strlwr_s_l, _wcslwr_s, _wcslwr_s_l, change_case_checked, false);
CRT_EXPORT_LOCALE_PAIR(_strupr_s, _strupr_s_l, _wcsupr_s, _wcsupr_s_l, change_case_checked, true);
CRT_EXPORT_LOCALE_PAIR(strcoll, _strcoll_l, wcscoll, _wcscoll_l, collate, false);
CRT_EXPORT_LOCALE_PAIR(_stricoll, _stricoll_l, _wcsicoll, _wcsicoll_l, collate, true);
CRT_EXPORT_LOCALE_PAIR(_strncoll, _strncoll_l, _wcsncoll, _wcsncoll_l, collate_up_to, false);
CRT_EXPORT_LOCALE_PAIR(_strnicoll, _strnicoll_l, _wcsnicoll, _wcsnicoll_l, collate_up_to, true);
CRT_EXPORT_LOCALE_PAIR(strxfrm, _strxfrm_l, wcsxfrm, _wcsxfrm_l, transform);

}  // namespace dlgraft::win32::crt
