// A locale_t here starts as musl's does and goes on as glibc's, so it serves both musl's functions and inlined code.
#include <langinfo.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstring>
#include <string_view>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/glibc_abi.h"
#include "bridge/glibc_on_musl/musl_abi.h"

namespace dlgraft::bridge::from_glibc {

const uint16_t** class_table() asm("__ctype_b_loc");

namespace {

// For -128 to 255. musl's have zero for all that is not ASCII.
constexpr int case_table_origin = 128;
constexpr std::array<int32_t, 384> make_case_table(char from, char to) {
  std::array<int32_t, 384> table{};
  for (int letter = -128; letter < 256; ++letter) {
    const int same = letter < EOF ? letter + 256 : letter;
    table[static_cast<size_t>(letter + case_table_origin)] =
        letter >= from && letter < from + 26 ? letter - from + to : same;
  }
  return table;
}
constexpr auto lower_table = make_case_table('A', 'a');
constexpr auto upper_table = make_case_table('a', 'A');
constexpr const int32_t* lower_origin = &lower_table[case_table_origin];
constexpr const int32_t* upper_origin = &upper_table[case_table_origin];

constexpr int musl_categories = (1 << LC_ALL) - 1;
constexpr size_t self_slot = musl::locale_size / sizeof(void*);

glibc::Locale* widen_locale(locale_t source) {
  glibc::Locale* const locale = allocate<glibc::Locale>(1).release();
  if (locale == nullptr) return nullptr;
  if (source != nullptr) std::memcpy(locale, source, musl::locale_size);
  locale->categories[self_slot] = locale;
  locale->classes = *class_table();
  locale->lower = lower_origin;
  locale->upper = upper_origin;
  return locale;
}

// musl takes any name, and makes it a C.UTF-8. That is right for what the user has chosen, but for no other.
bool is_available(std::string_view name) {
  if (name.empty() || name == "C" || name == "POSIX" || name == "C.UTF-8" || name == "C.utf8") return true;
  const auto is_name = [&](const char* other) { return other != nullptr && name == other; };
  constexpr char variables[][12] = {"LC_CTYPE",    "LC_NUMERIC",  "LC_TIME", "LC_COLLATE",
                                    "LC_MONETARY", "LC_MESSAGES", "LC_ALL",  "LANG"};
  // A list is what setlocale has given for LC_ALL.
  return name.find(';') != std::string_view::npos ||
         std::ranges::any_of(variables, [&](const char* variable) { return is_name(getenv(variable)); }) ||
         std::ranges::any_of(std::array{LC_CTYPE, LC_NUMERIC, LC_TIME, LC_COLLATE, LC_MONETARY, LC_MESSAGES},
                             [&](int category) { return is_name(setlocale(category, nullptr)); });
}

const wchar_t* wide_time_item(int index) {
  static constinit wchar_t texts[glibc::last_wide_time_item - glibc::first_wide_time_item + 1][24]{};
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    for (int item = ABDAY_1; item <= T_FMT_AMPM; ++item) {
      std::ranges::copy(std::string_view(nl_langinfo_l(item, plain)), texts[item - ABDAY_1]);
    }
  });
  return texts[index];
}

// musl's locales differ from C only in their character set and their translations.
const void* describe_item(int item, locale_t locale) {
  const auto word = [](uint64_t value) { return pointer_to(Address(value)); };
  const auto offset_from = [&](int first, int count) { return item >= first && item < first + count; };
  const auto ask = [&](int asked) { return locale != nullptr ? nl_langinfo_l(asked, locale) : nl_langinfo(asked); };
  switch (item) {
    case CODESET:
      return ask(item) == std::string_view("ASCII") ? "ANSI_X3.4-1968" : ask(item);
    case glibc::decimal_point_word:
      return word('.');
    case glibc::thousands_separator_word:
    case glibc::monetary_point_word:
    case glibc::monetary_separator_word:
      return word(0);
    case glibc::days_of_week:
      return "\7";
    case glibc::first_day_word:
      return word(19971130);
    case glibc::first_weekday:
    case glibc::measurement:
      return "\1";
    case glibc::date_format:
      return "%a %b %e %H:%M:%S %Z %Y";
    case glibc::currency_and_place:
      return "-";
    case glibc::paper_height_word:
      return word(297);
    case glibc::paper_width_word:
      return word(210);
    default:
      break;
  }
  static constexpr char digits[][2] = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"};
  if (offset_from(glibc::first_output_digit, 10)) return digits[item - glibc::first_output_digit];
  if (offset_from(glibc::first_standalone_month, 12)) return ask(MON_1 + item - glibc::first_standalone_month);
  if (offset_from(glibc::first_short_standalone_month, 12))
    return ask(ABMON_1 + item - glibc::first_short_standalone_month);
  if (item >= glibc::first_monetary_number && item <= glibc::last_monetary_number) return "\377";
  const bool is_wide = item >= glibc::first_wide_time_item && item <= glibc::last_wide_time_item;
  return is_wide ? static_cast<const void*>(wide_time_item(item - glibc::first_wide_time_item)) : ask(item);
}

}  // namespace

BRIDGED(const int32_t* const*, __ctype_tolower_loc, ()) { return &lower_origin; }
BRIDGED(const int32_t* const*, __ctype_toupper_loc, ()) { return &upper_origin; }

BRIDGED(void, freelocale, (locale_t locale)) {
  // One of the host's own may come through a library's interface.
  locale == reinterpret_cast<glibc::Locale*>(locale)->categories[self_slot] ? free(locale) : freelocale(locale);
}

BRIDGED(glibc::Locale*, newlocale, (int mask, const char* name, locale_t base)) {
  if (mask == 1 << LC_ALL) mask = glibc::every_category_mask;
  if ((mask & ~glibc::every_category_mask) != 0 || name == nullptr) return failing(EINVAL, nullptr);
  if (!is_available(name)) return failing(ENOENT, nullptr);
  Block<glibc::Locale> locale(widen_locale(base));
  if (!locale || !newlocale(mask & musl_categories, name, reinterpret_cast<locale_t>(locale.get()))) return nullptr;
  if (base != nullptr) bridged_freelocale(base);
  return locale.release();
}

BRIDGED(glibc::Locale*, duplocale, (locale_t source)) {
  const locale_t copy = duplocale(source);
  if (copy == nullptr) return nullptr;
  glibc::Locale* const locale = widen_locale(copy);
  freelocale(copy);
  return locale;
}

// The categories that musl lacks stay as they are in C.
BRIDGED(const char*, setlocale, (int category, const char* name)) {
  if (name != nullptr && !is_available(name)) return failing(ENOENT, nullptr);
  return category > LC_ALL && category <= glibc::last_locale_category ? "C" : setlocale(category, name);
}

BRIDGED(const void*, nl_langinfo, (int item)) { return describe_item(item, nullptr); }
BRIDGED(const void*, nl_langinfo_l, (int item, locale_t locale)) { return describe_item(item, locale); }

BRIDGE_ALIAS(__newlocale, newlocale)
BRIDGE_ALIAS(__duplocale, duplocale)
BRIDGE_ALIAS(__freelocale, freelocale)
BRIDGE_ALIAS(__nl_langinfo_l, nl_langinfo_l)

}  // namespace dlgraft::bridge::from_glibc
