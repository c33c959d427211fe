// Times as text: strftime, asctime and their kin.
#include "base/text.h"
#include "os/clock.h"
#include "win32/crt/calendar.h"
#include "win32/crt/exports.h"
#include "win32/crt/heap.h"
#include "win32/crt/locale.h"

namespace dlgraft::win32::crt {
namespace {

constexpr char day_names[7][10] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
constexpr char month_names[12][10] = {"January", "February", "March",     "April",   "May",      "June",
                                      "July",    "August",   "September", "October", "November", "December"};

enum class Runtime : uint8_t { msvcrt, ucrt };

bool is_leap_year(int year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

class TimeFormatter {
 public:
  TimeFormatter(const CalendarTime& time, Runtime runtime, bool english)
      : time_(time), runtime_(runtime), english_(english) {}

  // Nothing if the format is bad, or a field that it needs is out of range.
  template <typename Char>
  std::optional<std::basic_string<Char>> format(Text<Char> pattern) {
    std::basic_string<Char> text;
    for (size_t at = 0; at < pattern.size() && valid_; ++at) {
      if (pattern[at] != '%') {
        text += pattern[at];
        continue;
      }
      const auto next = [&] { return ++at < pattern.size() ? unit_value(pattern[at]) : 0; };
      int letter = next();
      const bool alternate = letter == '#';
      if (alternate) letter = next();
      if (letter == 'E' || letter == 'O') letter = next();
      text += text_as<Char>(expand(letter, alternate));
    }
    return valid_ ? std::optional(text) : std::nullopt;
  }

 private:
  int field(int value, int least, int most) {
    valid_ &= value >= least && value <= most;
    return valid_ ? value : least;
  }
  int year() { return field(time_.year, -1900, 8099) + 1900; }
  int month() { return field(time_.month, 0, 11); }
  int hour() { return field(time_.hour, 0, 23); }
  int day_of_week() { return field(time_.day_of_week, 0, 6); }
  int days_since_monday() { return (day_of_week() + 6) % 7; }
  int day_of_year() { return field(time_.day_of_year, 0, 365); }

  // The year and the week of ISO 8601, which are those of the week's Thursday.
  std::pair<int, int> iso_week() {
    int iso_year = year(), thursday = day_of_year() - days_since_monday() + 3;
    if (thursday < 0) {
      thursday += 365 + is_leap_year(--iso_year);
    } else if (thursday >= 365 + is_leap_year(iso_year)) {
      thursday -= 365 + is_leap_year(iso_year++);
    }
    return {iso_year, thursday / 7 + 1};
  }

  // The conversions that stand for others.
  std::string_view pattern_for(int letter, bool alternate) const {
    switch (letter) {
      case 'c':
        return alternate ? "%#x %X" : english_ || runtime_ == Runtime::msvcrt ? "%x %X" : "%a %b %e %T %Y";
      case 'x':
        if (english_) return alternate ? "%A, %B %#d, %Y" : "%#m/%#d/%Y";
        return alternate ? "%A, %B %d, %Y" : "%D";
      case 'X':
        return english_ ? "%#I:%M:%S %p" : "%T";
      case 'r':
        return english_ ? "%X" : "%I:%M:%S %p";
      case 'D':
        return alternate ? "%#m/%#d/%#y" : "%m/%d/%y";
      case 'F':
        return alternate ? "%#Y-%#m-%#d" : "%Y-%m-%d";
      case 'R':
        return alternate ? "%#H:%#M" : "%H:%M";
      case 'T':
        return alternate ? "%#H:%#M:%#S" : "%H:%M:%S";
      default:
        return {};
    }
  }

  // A value, and how many digits it is padded to.
  std::optional<std::pair<int, size_t>> number_for(int letter) {
    switch (letter) {
      case 'C':
        return {{year() / 100, 2}};
      case 'd':
      case 'e':
        return {{field(time_.day, 1, 31), 2}};
      case 'g':
        return {{iso_week().first % 100, 2}};
      case 'G':
        return {{iso_week().first, 4}};
      case 'H':
        return {{hour(), 2}};
      case 'I':
        return {{(hour() + 11) % 12 + 1, 2}};
      case 'j':
        return {{day_of_year() + 1, 3}};
      case 'm':
        return {{month() + 1, 2}};
      case 'M':
        return {{field(time_.minute, 0, 59), 2}};
      case 'S':
        return {{field(time_.second, 0, 60), 2}};
      case 'u':
        return {{days_since_monday() + 1, 1}};
      case 'U':
        return {{(day_of_year() + 7 - day_of_week()) / 7, 2}};
      case 'V':
        return {{iso_week().second, 2}};
      case 'w':
        return {{day_of_week(), 1}};
      case 'W':
        return {{(day_of_year() + 7 - days_since_monday()) / 7, 2}};
      case 'y':
        return {{year() % 100, 2}};
      case 'Y':
        return {{year(), 4}};
      default:
        return std::nullopt;
    }
  }

  static std::string padded(int value, size_t width, char filler) {
    std::string digits = concat(value);
    return digits.insert(0, width - std::min(width, digits.size()), filler);
  }

  std::string zone_text(bool as_offset) const {
    const Zone zone = current_zone();
    if (!as_offset) return zone.names[time_.is_daylight > 0].data();
    const int minutes_west = (zone.seconds_west + (time_.is_daylight > 0 ? zone.daylight_bias : 0)) / 60;
    const int minutes = std::abs(minutes_west);
    return (minutes_west > 0 ? "-" : "+") + padded(minutes / 60 * 100 + minutes % 60, 4, '0');
  }

  std::string expand(int letter, bool alternate) {
    if (const auto pattern = pattern_for(letter, alternate); !pattern.empty()) return format(pattern).value_or("");
    if (const auto number = number_for(letter)) {
      return padded(number->first, alternate ? 0 : number->second, letter == 'e' ? ' ' : '0');
    }
    switch (letter) {
      case 'a':
        return {day_names[day_of_week()], 3};
      case 'A':
        return day_names[day_of_week()];
      case 'b':
      case 'h':
        return {month_names[month()], 3};
      case 'B':
        return month_names[month()];
      case 'p':
        return hour() < 12 ? "AM" : "PM";
      case 'z':
      case 'Z':
        return zone_text(letter == 'z' && runtime_ == Runtime::ucrt);
      case 'n':
        return "\n";
      case 't':
        return "\t";
      default:
        valid_ &= letter == '%';
        return "%";
    }
  }

  const CalendarTime& time_;
  Runtime runtime_;
  bool english_;
  bool valid_ = true;
};

template <typename Char, Runtime runtime>
size_t format_time(Char* target, size_t capacity, const Char* pattern, const CalendarTime* time,
                   const LocaleHandle* locale) {
  if (target == nullptr || capacity == 0) return rejected(size_t{0});
  target[0] = 0;
  if (pattern == nullptr || time == nullptr) return rejected(size_t{0});
  const auto text = TimeFormatter(*time, runtime, locale_of(locale).is_english(Category::time)).format<Char>(pattern);
  if (!text) return rejected(size_t{0});
  if (text->size() >= capacity) return failed(Errno::range, size_t{0});
  copy_terminated<Char>(target, *text);
  return text->size();
}

template <typename Char>
Errno format_fixed(Char* target, size_t capacity, std::string_view pattern, const CalendarTime* time) {
  const auto text = time != nullptr ? TimeFormatter(*time, Runtime::ucrt, false).format(pattern) : std::nullopt;
  return text ? copy_checked<Char>(target, capacity, text_as<Char>(*text)) : reject_and_empty(target, capacity);
}

template <typename Char, Runtime runtime>
Errno calendar_line_checked(Char* target, size_t capacity, const CalendarTime* time) {
  if (capacity < ThreadTexts<Char>().time.size() || (time != nullptr && time->year < 0)) {
    return reject_and_empty(target, capacity);
  }
  return format_fixed(target, capacity, runtime == Runtime::msvcrt ? "%a %b %d %T %Y\n" : "%c\n", time);
}

template <typename Char, Runtime runtime>
Char* calendar_line(const CalendarTime* time) {
  auto& line = thread_texts<Char>().time;
  return calendar_line_checked<Char, runtime>(line.data(), line.size(), time) == Errno::none ? line.data() : nullptr;
}

template <typename Char, Runtime runtime, typename Time>
Errno time_line_checked(Char* target, size_t capacity, const Time* seconds) {
  const auto time = seconds != nullptr ? local_time_of(*seconds) : std::nullopt;
  return calendar_line_checked<Char, runtime>(target, capacity, time ? &*time : nullptr);
}

template <typename Char, Runtime runtime, typename Time>
Char* time_line(const Time* seconds) {
  const auto time = seconds != nullptr ? local_time_of(*seconds) : std::nullopt;
  return calendar_line<Char, runtime>(time ? &*time : nullptr);
}

// The date as 12/31/99, or the time as 23:59:59.
template <typename Char, bool date>
Errno now_checked(Char* target, size_t capacity) {
  const auto time = local_time_of(os::wall_clock().seconds);
  return format_fixed(target, capacity, date ? "%D" : "%T", time ? &*time : nullptr);
}

template <typename Char, bool date>
Char* now(Char* target) {
  return now_checked<Char, date>(target, sizeof "12/31/99") == Errno::none ? target : nullptr;
}

// Microsoft's C++ library takes its names from these, as ":Sun:Sunday:Mon:Monday".
template <typename Char, const auto& names>
Char* list_names() {
  std::string list;
  for (const std::string_view name : names) append(list, ":", name.substr(0, 3), ":", name);
  return duplicate<Char>(text_as<Char>(list));
}

// It also takes a snapshot of the locale, which it passes back unread, and frees.
LocaleHandle* snapshot_locale() {
  auto* handle = static_cast<LocaleHandle*>(allocate(sizeof(LocaleHandle)));
  if (handle != nullptr) *handle = {&current_locale(), nullptr};
  return handle;
}

}  // namespace

// These differ a little between the two runtimes.
#define TIME_TEXT_FORMS(provider, Char, w, formatter, runtime)                           \
  WIN32_EXPORT_AS(provider, formatter, in_current_locale<format_time<Char, runtime>>);   \
  WIN32_EXPORT_AS(provider, _##formatter##_l, format_time<Char, runtime>);               \
  WIN32_EXPORT_AS(provider, _##w##ctime32, time_line<Char, runtime, int32_t>);           \
  WIN32_EXPORT_AS(provider, _##w##ctime64, time_line<Char, runtime, int64_t>);           \
  WIN32_EXPORT_AS(provider, _##w##ctime32_s, time_line_checked<Char, runtime, int32_t>); \
  WIN32_EXPORT_AS(provider, _##w##ctime64_s, time_line_checked<Char, runtime, int64_t>)

TIME_TEXT_FORMS(crt, char, , strftime, Runtime::ucrt);
TIME_TEXT_FORMS(crt, char16_t, w, wcsftime, Runtime::ucrt);
TIME_TEXT_FORMS(msvcrt, char, , strftime, Runtime::msvcrt);
TIME_TEXT_FORMS(msvcrt, char16_t, w, wcsftime, Runtime::msvcrt);
CRT_EXPORT_PAIR(asctime, _wasctime, calendar_line, Runtime::ucrt);
CRT_EXPORT_PAIR(asctime_s, _wasctime_s, calendar_line_checked, Runtime::ucrt);
WIN32_EXPORT_AS(msvcrt, asctime, calendar_line<char, Runtime::msvcrt>);
WIN32_EXPORT_AS(msvcrt, asctime_s, calendar_line_checked<char, Runtime::msvcrt>);
WIN32_EXPORT_AS(msvcrt, _wasctime, calendar_line<char16_t, Runtime::msvcrt>);
WIN32_EXPORT_AS(msvcrt, _wasctime_s, calendar_line_checked<char16_t, Runtime::msvcrt>);
WIN32_EXPORT_AS(msvcrt, ctime, time_line<char, Runtime::msvcrt, int64_t>);
WIN32_EXPORT_AS(msvcrt, _wctime, time_line<char16_t, Runtime::msvcrt, int64_t>);

CRT_EXPORT_PAIR(_strdate, _wstrdate, now, true);
CRT_EXPORT_PAIR(_strtime, _wstrtime, now, false);
CRT_EXPORT_PAIR(_strdate_s, _wstrdate_s, now_checked, true);
CRT_EXPORT_PAIR(_strtime_s, _wstrtime_s, now_checked, false);
CRT_EXPORT_PAIR(_Getdays, _W_Getdays, list_names, day_names);
CRT_EXPORT_PAIR(_Getmonths, _W_Getmonths, list_names, month_names);
CRT_EXPORT_PAIR(_Strftime, _Wcsftime, format_time, Runtime::ucrt);
CRT_EXPORT(_Gettnames, snapshot_locale);
CRT_EXPORT(_W_Gettnames, snapshot_locale);

}  // namespace dlgraft::win32::crt
