#include "win32/crt/locale.h"

#include <algorithm>
#include <climits>
#include <forward_list>
#include <optional>

#include "base/text.h"
#include "os/thread.h"
#include "win32/crt/exports.h"
#include "win32/crt/text.h"
#include "win32/crt/thread_state.h"

namespace dlgraft::win32::crt {
namespace {

using Pages = std::array<uint32_t, category_count>;
using TypeTable = std::array<uint16_t, 257>;

constexpr int all_categories = 0;  // LC_ALL; the others count from 1
constexpr char category_names[category_count][12] = {"LC_COLLATE", "LC_CTYPE", "LC_MONETARY", "LC_NUMERIC", "LC_TIME"};
constexpr uint32_t western_code_page = 1252;

constexpr TypeTable plain_types = [] {
  namespace type = character_type;
  TypeTable types{};
  for (int c = 0; c < 0x80; ++c) {
    int bits = is_ascii_space(c) ? type::space : 0;
    if (c < ' ' || c == 0x7f) bits |= type::control;
    if (c == ' ') bits |= type::blank;
    if (is_digit(c)) bits |= type::digit;
    if (c != ascii_lower(c)) bits |= type::upper | type::letter;
    if (c != ascii_upper(c)) bits |= type::lower | type::letter;
    if (digit_value(c) < 16) bits |= type::hex_digit;
    types[static_cast<size_t>(c) + 1] = static_cast<uint16_t>(bits != 0 ? bits : type::punctuation);
  }
  return types;
}();

constexpr Locale plain_locale{.types = plain_types.data() + 1};
constinit std::atomic<const Locale*> process_locale{&plain_locale};
constinit std::atomic<bool> threads_have_locales{false};
// msvcrt exports a copy of these, as variables.
constinit Locale exported_locale = plain_locale;

// struct lconv.
struct Conventions {
  const char *decimal_point = ".", *thousands_separator = "", *grouping = "";
  const char *international_currency = "", *currency = "", *money_point = "", *money_separator = "";
  const char *money_grouping = "", *positive_sign = "", *negative_sign = "";
  std::array<char, 8> money_layout{127, 127, 127, 127, 127, 127, 127, 127};
  const char16_t *wide_decimal_point = u".", *wide_thousands_separator = u"";
  std::array<const char16_t*, 6> wide_money{u"", u"", u"", u"", u"", u""};
};

Conventions conventions_of(const Locale& locale) {
  Conventions conventions;
  if (locale.is_english(Category::numeric)) {
    conventions.thousands_separator = ",";
    conventions.wide_thousands_separator = u",";
    conventions.grouping = "\3";
  }
  if (locale.is_english(Category::monetary)) {
    conventions.international_currency = "USD";
    conventions.currency = "$";
    conventions.money_point = ".";
    conventions.money_separator = ",";
    conventions.money_grouping = "\3";
    conventions.negative_sign = "-";
    conventions.money_layout = {2, 2, 1, 0, 1, 0, 3, 0};
    conventions.wide_money = {u"USD", u"$", u".", u",", u"", u"-"};
  }
  return conventions;
}

std::string name_for(uint32_t page) {
  if (page == 0) return "C";
  return concat("English_United States.", page == utf8_code_page ? "utf8" : concat(page));
}

// A locale with all that the runtime hands out pointers to.
struct FullLocale : Pinned {
  explicit FullLocale(const Pages& pages) {
    locale = {.types = types.data() + 1, .english_pages = pages};
    if (locale.is_english(Category::ctype)) use_code_page(pages[static_cast<size_t>(Category::ctype)]);
    conventions = conventions_of(locale);
    for (size_t index = 0; index < category_count; ++index) {
      names[index + 1] = name_for(pages[index]);
      append(names[all_categories], index == 0 ? "" : ";", category_names[index], "=", names[index + 1]);
      tags[index + 1] = pages[index] == 0 ? nullptr : u"en-US";
    }
    if (std::ranges::count(pages, pages[0]) == category_count) names[all_categories] = names[1];
    std::ranges::transform(names, wide_names.begin(), to_utf16);
  }

  void use_code_page(uint32_t number) {
    locale.code_page_number = number;
    locale.code_page = CodePage::find(number);
    locale.max_character_size = static_cast<int32_t>(locale.code_page->max_character_size());
    for (size_t value = 0x80; value <= 0xff; ++value) {
      const auto byte = static_cast<char>(value);
      const Decoded decoded = decode_character(locale, {&byte, 1});
      if (decoded.status == Decoded::Status::complete) {
        types[value + 1] = type_of_character(static_cast<char16_t>(decoded.value)) & ~character_type::defined;
      } else if (locale.code_page->is_lead_byte(static_cast<uint8_t>(value))) {
        types[value + 1] = lead_byte;
      }
    }
  }

  Locale locale;
  LocaleHandle handle{&locale, nullptr};
  TypeTable types = plain_types;
  Conventions conventions;
  std::array<std::string, category_count + 1> names;
  std::array<std::u16string, category_count + 1> wide_names;
  std::array<const char16_t*, category_count + 1> tags{};
};

const FullLocale& full_locale(const Pages& pages) {
  static constinit os::Mutex mutex;
  static Immortal<std::forward_list<FullLocale>> known;
  const os::Locked locked(mutex);
  for (const FullLocale& full : *known) {
    if (full.locale.english_pages == pages) return full;
  }
  return known->emplace_front(pages);
}

const FullLocale& current_full_locale() { return full_locale(current_locale().english_pages); }

bool names_american_english(std::string_view language) {
  std::string_view known =
      "en|en-us|en_us|enu|us|usa|english|american|american english|american-english|english-us|english-usa|"
      "english_us|english_usa|english_america|english_united states";
  while (!known.empty()) {
    if (take_field(known, "|") == language) return true;
  }
  return false;
}

// The code page of the locale called "language.page", zero for "C", or nothing if there is no such locale here.
std::optional<uint32_t> page_of_locale(std::string_view name) {
  if (name == "C") return 0;
  std::string lower(name);
  for (char& character : lower) character = static_cast<char>(ascii_lower(character));
  std::string_view page = lower;
  const std::string_view language = take_field(page, ".");
  if (!language.empty() && !names_american_english(language)) return std::nullopt;
  if (page == "utf8" || page == "utf-8") return utf8_code_page;
  if (page.empty() || page == "acp" || page == "ocp") return language.empty() ? utf8_code_page : western_code_page;
  if (page.size() > 5 || !std::ranges::all_of(page, is_digit)) return std::nullopt;
  const CodePage* found = CodePage::find(static_cast<uint32_t>(std::atoi(page.data())));
  if (found == nullptr || (found->max_character_size() > 2 && found->number() != utf8_code_page)) return std::nullopt;
  return found->number();
}

// `name` may list categories, as "LC_COLLATE=C;LC_CTYPE=...".
std::optional<Pages> changed_pages(Pages pages, int category, std::string_view name) {
  if (category == all_categories && name.starts_with("LC_")) {
    while (!name.empty()) {
      std::string_view value = take_field(name, ";");
      const auto* named = std::ranges::find(category_names, take_field(value, "="));
      const std::optional<uint32_t> page = page_of_locale(value);
      if (!page) return std::nullopt;
      if (named != std::end(category_names)) pages[static_cast<size_t>(named - category_names)] = *page;
    }
    return pages;
  }
  const std::optional<uint32_t> page = page_of_locale(name);
  if (!page) return std::nullopt;
  if (category == all_categories) {
    pages.fill(*page);
  } else {
    pages[static_cast<size_t>(category - 1)] = *page;
  }
  return pages;
}

bool is_category(int category) { return category >= 0 && category <= static_cast<int>(category_count); }

template <typename Char>
const Char* set_locale(int category, const Char* name) {
  if (!is_category(category)) return rejected(nullptr);
  std::optional<Pages> pages = current_locale().english_pages;
  if (name != nullptr) pages = changed_pages(*pages, category, narrow(name));
  if (!pages) return nullptr;
  const FullLocale& full = full_locale(*pages);
  if (this_thread().locale != nullptr) {
    this_thread().locale = &full.locale;
  } else if (name != nullptr && process_locale.exchange(&full.locale) != &full.locale) {
    exported_locale = full.locale;
  }
  if constexpr (is_wide<Char>) {
    return full.wide_names[static_cast<size_t>(category)].c_str();
  } else {
    return full.names[static_cast<size_t>(category)].c_str();
  }
}

template <typename Char>
const LocaleHandle* create_locale(int category, const Char* name) {
  if (!is_category(category) || name == nullptr) return nullptr;
  const std::optional<Pages> pages = changed_pages({}, category, narrow(name));
  return pages ? &full_locale(*pages).handle : nullptr;
}

int max_character_size(const LocaleHandle* handle) { return locale_of(handle).max_character_size; }

}  // namespace

const Locale& current_locale() {
  const Locale* own = threads_have_locales ? this_thread().locale : nullptr;
  return own != nullptr ? *own : *process_locale.load();
}

const uint16_t* plain_character_types() { return plain_locale.types; }

CRT_EXPORT_PAIR(setlocale, _wsetlocale, set_locale);
CRT_EXPORT_PAIR(_create_locale, _wcreate_locale, create_locale);
WIN32_EXPORT(crt, const LocaleHandle*, _get_current_locale, ()) { return &current_full_locale().handle; }
// Equal locales share one handle, which is kept.
WIN32_EXPORT(crt, void, _free_locale, (const LocaleHandle*)) {}

// MinGW's printf asks for each number that it prints.
WIN32_EXPORT(crt, const Conventions*, localeconv, ()) {
  static constexpr Pages no_pages{};
  static const FullLocale& plain = full_locale(no_pages);
  return &(&current_locale() == &plain_locale ? plain : current_full_locale()).conventions;
}

WIN32_EXPORT(crt, int, _configthreadlocale, (int request)) {
  enum { query, per_thread, per_process };
  const int previous = this_thread().locale != nullptr ? per_thread : per_process;
  if (request < query || request > per_process) return rejected(-1);
  if (request == per_thread) threads_have_locales = true;
  if (request != query) this_thread().locale = request == per_thread ? &current_locale() : nullptr;
  return previous;
}

CRT_EXPORT_LOCALE(___mb_cur_max_func, ___mb_cur_max_l_func, max_character_size);
WIN32_EXPORT(crt, uint32_t, ___lc_codepage_func, ()) { return current_locale().code_page_number; }
WIN32_EXPORT(crt, const char16_t* const*, ___lc_locale_name_func, ()) { return current_full_locale().tags.data(); }

WIN32_EXPORT(crt, uint32_t, ___lc_collate_cp_func, ()) {
  return current_locale().english_pages[static_cast<size_t>(Category::collate)];
}

WIN32_EXPORT_DATA(msvcrt, _pctype, &exported_locale.types);
WIN32_EXPORT_DATA(msvcrt, __mb_cur_max, &exported_locale.max_character_size);
WIN32_EXPORT_DATA(msvcrt, __lc_codepage, &exported_locale.code_page_number);

}  // namespace dlgraft::win32::crt
