// A locale_t here starts as musl's does and goes on as glibc's, so it serves both musl's functions and inlined code.
#include <langinfo.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "base/text.h"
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
  size_t index = 0;
  for (int letter = -case_table_origin; letter < 256; ++letter) {
    const int same = letter < EOF ? letter + 256 : letter;
    table[index++] = letter >= from && letter < from + 26 ? letter - from + to : same;
  }
  return table;
}
constexpr auto lower_table = make_case_table('A', 'a');
constexpr auto upper_table = make_case_table('a', 'A');
constexpr const int32_t* lower_origin = &lower_table[case_table_origin];
constexpr const int32_t* upper_origin = &upper_table[case_table_origin];

constexpr size_t self_slot = musl::locale_size / sizeof(void*);

glibc::Locale* widen_locale(locale_t source) {
  glibc::Locale* const locale = allocate<glibc::Locale>(1).release();
  if (locale == nullptr) return nullptr;
  if (source != nullptr) std::memcpy(locale, source, musl::locale_size);
  locale->categories[self_slot] = locale;
  locale->classes = *class_table();
  locale->lower = lower_origin;
  locale->upper = upper_origin;
  std::ranges::fill(locale->names, "C");
  return locale;
}

// By their numbers, which musl shares as far as it has the categories.
constexpr char category_names[][20] = {
    "LC_CTYPE", "LC_NUMERIC", "LC_TIME",    "LC_COLLATE",   "LC_MONETARY",    "LC_MESSAGES",      "LC_ALL",
    "LC_PAPER", "LC_NAME",    "LC_ADDRESS", "LC_TELEPHONE", "LC_MEASUREMENT", "LC_IDENTIFICATION"};

// musl takes any name, and makes it a C.UTF-8. That is right for what the user has chosen, but for no other.
bool is_available(std::string_view name) {
  const auto is_name = [&](const char* other) { return other != nullptr && name == other; };
  if (std::ranges::any_of(std::array{"", "C", "POSIX", "C.UTF-8", "C.utf8"}, is_name) || is_name(getenv("LANG")))
    return true;
  for (int category = 0; category <= glibc::last_locale_category; ++category) {
    if (is_name(getenv(category_names[category])) || (category < LC_ALL && is_name(setlocale(category, nullptr))))
      return true;
  }
  return false;
}

using LocaleName = std::array<char, 24>;
using LocaleNames = std::array<LocaleName, glibc::last_locale_category + 1>;

// Of one name, or of a list such as "LC_CTYPE=C.UTF-8;LC_NUMERIC=C;...". Nothing unless each in `mask` is available.
std::optional<LocaleNames> names_in(std::string_view given, int mask) {
  LocaleNames names{};
  for (size_t category = 0; category < names.size(); ++category) {
    if ((mask >> category & 1) == 0) continue;
    std::string_view name = given;
    for (std::string_view rest = given; rest.find('=') != std::string_view::npos;) {
      std::string_view part = take_field(rest, ";");
      if (take_field(part, "=") == category_names[category]) name = part;
    }
    if (name.size() >= sizeof(LocaleName) || !is_available(name)) return failing(ENOENT, std::nullopt);
    name.copy(names[category].data(), name.size());
  }
  return names;
}

// The categories that musl lacks have only a name. Nor does it keep "C.UTF-8" as the name of any but LC_CTYPE.
constinit LocaleNames global_names{};

const char* name_of_category(int category) {
  const char* const hosts = category < LC_ALL ? setlocale(category, nullptr) : "C";
  const char* const own = global_names[static_cast<size_t>(category)].data();
  return category != LC_CTYPE && hosts == std::string_view("C") && *own != '\0' ? own : hosts;
}

void set_category(int category, const char* name) {
  for (const char* variable : {"LC_ALL", category_names[category], "LANG"}) {
    if (*name == '\0' && getenv(variable) != nullptr) name = getenv(variable);
  }
  if (*name == '\0' || name == std::string_view("POSIX")) name = "C";
  if (category < LC_ALL) setlocale(category, name);
  snprintf(global_names[static_cast<size_t>(category)].data(), sizeof(LocaleName), "%s", name);
}

const char* name_of_all_categories() {
  static constinit char list[sizeof category_names + sizeof global_names]{};
  char* end = list;
  bool is_uniform = true;
  for (int category = 0; category <= glibc::last_locale_category; ++category) {
    if (category == LC_ALL) continue;
    is_uniform &= std::strcmp(name_of_category(category), name_of_category(LC_CTYPE)) == 0;
    end += sprintf(end, "%s%s=%.23s", end != list ? ";" : "", category_names[category], name_of_category(category));
  }
  return is_uniform ? name_of_category(LC_CTYPE) : list;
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
  const auto names = names_in(name, mask);
  Block<glibc::Locale> locale(names ? widen_locale(base) : nullptr);
  if (!locale) return nullptr;
  for (size_t category = 0; category < LC_ALL; ++category) {
    if (!newlocale(mask & 1 << category, (*names)[category].data(), reinterpret_cast<locale_t>(locale.get())))
      return nullptr;
  }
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

BRIDGED(const char*, setlocale, (int category, const char* name)) {
  if (category < 0 || category > glibc::last_locale_category) return failing(EINVAL, nullptr);
  const int mask = name == nullptr ? 0 : category == LC_ALL ? glibc::every_category_mask : 1 << category;
  const auto names = names_in(name != nullptr ? name : "", mask);
  if (!names) return nullptr;
  for (int each = 0; each <= glibc::last_locale_category; ++each) {
    if ((mask >> each & 1) != 0) set_category(each, (*names)[static_cast<size_t>(each)].data());
  }
  return category == LC_ALL ? name_of_all_categories() : name_of_category(category);
}

// musl's catalogues are in UTF-8, and it converts them to nothing else.
BRIDGED(const char*, bind_textdomain_codeset, (const char* /*domain*/, const char* charset)) {
  return charset != nullptr && strcasecmp(charset, "UTF-8") == 0 ? "UTF-8" : nullptr;
}

BRIDGED(const void*, nl_langinfo, (int item)) { return describe_item(item, nullptr); }
BRIDGED(const void*, nl_langinfo_l, (int item, locale_t locale)) { return describe_item(item, locale); }

BRIDGE_ALIAS(__newlocale, newlocale)
BRIDGE_ALIAS(__duplocale, duplocale)
BRIDGE_ALIAS(__freelocale, freelocale)
BRIDGE_ALIAS(__nl_langinfo_l, nl_langinfo_l)

}  // namespace dlgraft::bridge::from_glibc
