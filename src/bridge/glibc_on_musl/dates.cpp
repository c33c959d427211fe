// strftime and strptime, which in glibc have more conversions and flags than in musl.
#include <algorithm>
#include <cctype>
#include <clocale>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <cwchar>
#include <string_view>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/times.h"
#include "bridge/newer_glibc/directives.h"

namespace dlgraft::bridge::from_glibc {
namespace {

struct DateField {
  // Leaves `format` at the conversion.
  template <typename Char>
  explicit DateField(const Char*& format) {
    for (; is_one_of(*format, "_-0^#"); ++format) {
      (*format == '^' || *format == '#' ? casing : padding) = static_cast<char>(*format);
    }
    width = static_cast<size_t>(take_decimal(format));
    if (*format == 'E' || *format == 'O') ++format;
    conversion = *format > 0 && *format < 0x7f ? static_cast<char>(*format) : '?';
  }

  // False if there is no such conversion.
  bool fill(const tm& time, locale_t locale) {
    if (!is_one_of(conversion, "aAbBcCdDeFgGhHIjklmMnpPrRsStTuUVwWxXyYzZ%")) return false;
    const char asked = conversion == 'k' ? 'H' : conversion == 'l' ? 'I' : conversion == 'P' ? 'p' : conversion;
    const char format[] = {'%', asked, '\0'};
    if (conversion == 'Z' && time.tm_zone != nullptr) {
      snprintf(text, sizeof text, "%s", time.tm_zone);
    } else if (tm copy = time; conversion == 's') {
      snprintf(text, sizeof text, "%ld", mktime(&copy));
    } else if (conversion == 'Z') {
      tzset();
      snprintf(text, sizeof text, "%s", time.tm_isdst < 0 ? "" : tzname[time.tm_isdst > 0]);
    } else {
      locale != nullptr ? strftime_l(text, sizeof text, format, &time, locale)
                        : strftime(text, sizeof text, format, &time);
    }
    if (is_one_of(conversion, "CdegGHIjklmMsSuUVwWyY")) pad_as_number();
    const bool is_lower = conversion == 'P' || (casing == '#' && is_one_of(conversion, "pZ"));
    if (is_lower || casing == '^' || (casing == '#' && is_one_of(conversion, "aAbBh"))) {
      for (char* letter = text; *letter != '\0'; ++letter)
        *letter = static_cast<char>(is_lower ? tolower(*letter) : toupper(*letter));
    }
    return true;
  }

  void pad_as_number() {
    const size_t usual = is_one_of(conversion, "GYs") ? 1 : std::strlen(text);
    if (padding == '\0') padding = is_one_of(conversion, "ekls") ? '_' : '0';
    if (padding != '-') width = std::max(width, usual);
    snprintf(text, sizeof text, "%lld", strtoll(text, nullptr, 10));
  }

  char padding = '\0';
  char casing = '\0';
  char conversion;
  size_t width = 0;
  char text[128] = "";
};

size_t convert_field(char* to, const char* text, size_t room) { return std::string_view(text).copy(to, room); }
size_t convert_field(wchar_t* to, const char* text, size_t room) {
  const size_t size = mbstowcs(to, text, room);
  return size <= room ? size : 0;
}

template <typename Char>
size_t format_date(Char* out, size_t room, const Char* format, const tm& time, locale_t locale) {
  size_t size = 0;
  const auto put = [&](Char letter) {
    if (size < room) out[size++] = letter;
  };
  while (*format != 0) {
    const Char* const start = format++;
    if (*start == '%') {
      DateField field(format);
      if (*format != 0) ++format;
      if (field.fill(time, locale)) {
        Char text[sizeof field.text];
        const size_t length = convert_field(text, field.text, std::size(text));
        for (size_t used = length; used < field.width && size < room; ++used) put(field.padding == '0' ? '0' : ' ');
        std::for_each(text, text + length, put);
        continue;
      }
    }
    std::for_each(start, format, put);
  }
  if (size == room) return 0;
  out[size] = 0;
  return size;
}

class DateParser {
 public:
  explicit DateParser(tm& time) : time_(time) {}

  const char* parse(const char* text, const char* format) {
    text = parse_fields(text, format);
    if (text == nullptr) return nullptr;
    if (century_ >= 0)
      time_.tm_year = static_cast<int>(century_ - 19) * 100 + (has_short_year_ ? time_.tm_year % 100 : 0);
    if (has_short_hour_) time_.tm_hour = time_.tm_hour % 12 + (is_afternoon_ ? 12 : 0);
    if (week_ >= 0 && has_weekday_ && !has_day_of_year_) take_day_from_week();
    if (!has_date_) return text;
    tm day{};
    day.tm_year = time_.tm_year;
    const bool is_by_number = has_day_of_year_ && !has_day_of_month_;
    day.tm_mon = is_by_number ? 0 : time_.tm_mon;
    day.tm_mday = is_by_number ? time_.tm_yday + 1 : time_.tm_mday;
    if (day.tm_mon < 0 || day.tm_mon > 11) return text;
    timegm(&day);
    if (is_by_number) time_.tm_mon = day.tm_mon, time_.tm_mday = day.tm_mday;
    if (!has_weekday_) time_.tm_wday = day.tm_wday;
    if (!has_day_of_year_) time_.tm_yday = day.tm_year < time_.tm_year ? -1 : day.tm_yday;
    return text;
  }

 private:
  void take_day_from_week() {
    tm first{};
    first.tm_year = time_.tm_year;
    first.tm_mday = 1;
    timegm(&first);
    time_.tm_yday =
        (7 + week_start_ - first.tm_wday) % 7 + 7 * static_cast<int>(week_ - 1) + (time_.tm_wday + 7 - week_start_) % 7;
    has_date_ = has_day_of_year_ = true;
  }

  static const char* after_spaces(const char* text) { return text + strspn(text, " \t\n\v\f\r"); }

  static const char* take_number(const char* text, int most_digits, int64_t highest, int64_t& number) {
    const char* const start = text = after_spaces(text);
    for (number = 0; isdigit(*text) && text - start < most_digits; ++text) number = number * 10 + (*text - '0');
    return text != start && number <= highest ? text : nullptr;
  }

  const char* parse_fields(const char* text, const char* format) {
    for (; text != nullptr && *format != '\0'; ++format) {
      if (isspace(*format)) {
        text = after_spaces(text);
      } else if (*format != '%') {
        text = *text == *format ? text + 1 : nullptr;
      } else {
        const char conversion = DateField(++format).conversion;
        text = parse_field(text, conversion);
        if (text == nullptr) break;
      }
    }
    return text;
  }

  const char* parse_offset(const char* text) {
    if (*text == 'Z') return time_.tm_gmtoff = 0, text + 1;
    if ((*text != '+' && *text != '-') || !isdigit(text[1]) || !isdigit(text[2])) return nullptr;
    int64_t hours = 0;
    int64_t minutes = 0;
    const char* end = take_number(text + 1, 2, 99, hours);
    if (const char* const rest = end + (*end == ':'); isdigit(*rest))
      end = isdigit(rest[1]) ? take_number(rest, 2, 59, minutes) : nullptr;
    time_.tm_gmtoff = (*text == '-' ? -60 : 60) * (hours * 60 + minutes);
    return end;
  }

  const char* parse_field(const char* text, char conversion) {
    has_date_ |= is_one_of(conversion, "bBhCdemyY");
    has_weekday_ |= is_one_of(conversion, "aAuw");
    has_day_of_month_ |= is_one_of(conversion, "de");
    has_day_of_year_ |= conversion == 'j';
    if (is_one_of(conversion, "yY")) has_short_year_ = conversion == 'y';
    if (is_one_of(conversion, "HkIl")) has_short_hour_ = is_one_of(conversion, "Il");
    int64_t number = 0;
    switch (conversion) {
      case 'c':
        return parse_fields(text, "%a %b %e %T %Y");
      case 'D':
      case 'x':
        return parse_fields(text, "%m/%d/%y");
      case 'F':
        return parse_fields(text, "%Y-%m-%d");
      case 'r':
        return parse_fields(text, "%I:%M:%S %p");
      case 'C':
        return take_number(text, 2, 99, century_);
      case 'G':
      case 'g':
      case 'V':
        return take_number(text, conversion == 'G' ? 18 : 2, conversion == 'V' ? 53 : INT64_MAX, number);
      case 'U':
      case 'W':
        week_start_ = conversion == 'W';
        return take_number(text, 2, 53, week_);
      case 'u':
        if ((text = take_number(text, 1, 7, number)) != nullptr) time_.tm_wday = static_cast<int>(number % 7);
        return number != 0 ? text : nullptr;
      case 's':
        text = take_number(text, 18, INT64_MAX, number);
        return text != nullptr && local_time(&number, &time_) != nullptr ? text : nullptr;
      case 'p':
        is_afternoon_ = strncasecmp(text, "PM", 2) == 0;
        return is_afternoon_ || strncasecmp(text, "AM", 2) == 0 ? text + 2 : nullptr;
      case 'z':
        return parse_offset(after_spaces(text));
      case 'Z':
        return after_spaces(text) + strcspn(after_spaces(text), " \t\n\v\f\r");
      default:
        const char format[] = {'%', conversion == 'k' ? 'H' : conversion == 'l' ? 'I' : conversion, '\0'};
        return strptime(is_one_of(conversion, "aAbBh%") ? text : after_spaces(text), format, &time_);
    }
  }

  tm& time_;
  int64_t century_ = -1;
  int64_t week_ = -1;
  int week_start_ = 0;
  bool has_date_ = false;
  bool has_weekday_ = false;
  bool has_day_of_month_ = false;
  bool has_day_of_year_ = false;
  bool has_short_year_ = false;
  bool has_short_hour_ = false;
  bool is_afternoon_ = false;
};

}  // namespace

#define BRIDGED_DATE_FORMATTERS(name, Char)                                                                   \
  BRIDGED(size_t, name, (Char * out, size_t room, const Char* format, const tm* time)) {                      \
    return format_date(out, room, format, *time, nullptr);                                                    \
  }                                                                                                           \
  BRIDGED(size_t, name##_l, (Char * out, size_t room, const Char* format, const tm* time, locale_t locale)) { \
    return format_date(out, room, format, *time, locale);                                                     \
  }                                                                                                           \
  BRIDGE_ALIAS(__##name##_l, name##_l)
BRIDGED_DATE_FORMATTERS(strftime, char)
BRIDGED_DATE_FORMATTERS(wcsftime, wchar_t)

BRIDGED(const char*, strptime, (const char* text, const char* format, tm* time)) {
  return DateParser(*time).parse(text, format);
}
BRIDGE_ALIAS(strptime_l, strptime)

}  // namespace dlgraft::bridge::from_glibc
