// Dates, times, numbers and money as text.
#include <algorithm>

#include "win32/kernel32/file_time.h"
#include "win32/kernel32/locales.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD DATE_SHORTDATE = 0x1, DATE_LONGDATE = 0x2, DATE_YEARMONTH = 0x8;
constexpr DWORD TIME_NOMINUTESORSECONDS = 0x1, TIME_NOSECONDS = 0x2, TIME_NOTIMEMARKER = 0x4,
                TIME_FORCE24HOURFORMAT = 0x8;

std::string item(Locale locale, DWORD number) { return std::string(locale_item(locale, number).value_or("")); }
std::string padded(int number, size_t letters) { return concat(letters > 1 && number < 10 ? "0" : "", number); }

// Expands a picture such as "d 'of' MMMM". `field` gives the text for a run of one of `letters`, or nothing to leave
// it out along with the separator before it.
std::string expand_picture(std::string_view picture, std::string_view letters,
                           FunctionRef<std::optional<std::string>(char, size_t)> field) {
  std::string out;
  size_t end_of_last_field = 0;
  bool quoted = false;
  for (size_t at = 0, length = 1; at < picture.size(); at += length) {
    const char letter = picture[at];
    length = 1;
    if (letter == '\'' && quoted && picture.substr(at).starts_with("''")) {
      out += letter;
      length = 2;
    } else if (letter == '\'') {
      quoted = !quoted;
    } else if (quoted || letters.find(letter) == std::string_view::npos) {
      out += letter;
    } else {
      length = std::min(picture.find_first_not_of(letter, at), picture.size()) - at;
      const auto text = field(letter, length);
      text ? (void)out.append(*text) : out.resize(end_of_last_field);
      end_of_last_field = out.size();
    }
  }
  return out;
}

template <typename Char, typename Key>
int format_date(Key key, DWORD flags, const SYSTEMTIME* given, const Char* picture, Char* buffer, int capacity) {
  const auto locale = find_locale(key);
  if (!locale) return 0;
  const DWORD style = flags & (DATE_SHORTDATE | DATE_LONGDATE | DATE_YEARMONTH);
  if ((style & (style - 1)) || (style != 0 && picture != nullptr)) return failure(ERROR_INVALID_FLAGS);
  const SYSTEMTIME asked = given != nullptr ? *given : local_time_now();
  const auto ticks = ticks_of({asked.year, asked.month, 0, asked.day, 0, 0, 0, 0});
  if (!ticks) return failure(ERROR_INVALID_PARAMETER);
  const SYSTEMTIME date = calendar_time_of(*ticks);

  const auto field = [&](char letter, size_t count) -> std::string {
    if (letter == 'g') return "A.D.";
    if (letter == 'y') return padded(count > 2 ? date.year : date.year % 100, count);
    if (count <= 2) return padded(letter == 'd' ? date.day : date.month, count);
    if (letter == 'M')
      return item(*locale, (count == 3 ? LOCALE_SABBREVMONTHNAME1 : LOCALE_SMONTHNAME1) + date.month - 1U);
    return item(*locale, (count == 3 ? LOCALE_SABBREVDAYNAME1 : LOCALE_SDAYNAME1) + (date.day_of_week + 6U) % 7);
  };
  const DWORD usual = style == DATE_LONGDATE    ? LOCALE_SLONGDATE
                      : style == DATE_YEARMONTH ? LOCALE_SYEARMONTH
                                                : LOCALE_SSHORTDATE;
  return copy_terminated(expand_picture(picture ? narrow(picture) : item(*locale, usual), "dMyg", field), buffer,
                         capacity);
}

template <typename Char, typename Key>
int format_time(Key key, DWORD flags, const SYSTEMTIME* given, const Char* picture, Char* buffer, int capacity) {
  const auto locale = find_locale(key);
  if (!locale) return 0;
  const SYSTEMTIME time = given != nullptr ? *given : local_time_now();
  if (!ticks_of({2000, 1, 0, 1, time.hour, time.minute, time.second, time.milliseconds}))
    return failure(ERROR_INVALID_PARAMETER);

  const auto field = [&](char letter, size_t count) -> std::optional<std::string> {
    if (letter == 'H' || (letter == 'h' && (flags & TIME_FORCE24HOURFORMAT))) return padded(time.hour, count);
    if (letter == 'h') return padded((time.hour + 11) % 12 + 1, count);
    if (letter == 'm' && !(flags & TIME_NOMINUTESORSECONDS)) return padded(time.minute, count);
    if (letter == 's' && !(flags & (TIME_NOMINUTESORSECONDS | TIME_NOSECONDS))) return padded(time.second, count);
    if (letter != 't' || (flags & TIME_NOTIMEMARKER)) return std::nullopt;
    return item(*locale, time.hour < 12 ? LOCALE_S1159 : LOCALE_S2359).substr(0, count);
  };
  const std::string chosen = picture != nullptr ? narrow(picture) : item(*locale, LOCALE_STIMEFORMAT);
  return copy_terminated(expand_picture(chosen, "hHmst", field), buffer, capacity);
}

template <typename Char>
struct NumberFormat {
  UINT decimals, leading_zero, grouping;
  const Char* decimal_separator;
  const Char* group_separator;
  UINT negative_order;
  // Only for money.
  UINT positive_order;
  const Char* symbol;
};

struct NumberStyle {
  UINT decimals = 2;
  bool leading_zero = true;
  UINT grouping = 3;  // each digit is the size of a group, from the right; the last repeats unless it is zero
  std::string decimal_separator = ".";
  std::string group_separator = ",";
};

std::string grouped(std::string digits, const NumberStyle& style) {
  const std::string sizes = concat(style.grouping);
  size_t left = digits.size();
  for (size_t index = 0;; ++index) {
    const auto size = static_cast<size_t>(sizes[std::min(index, sizes.size() - 1)] - '0');
    if (size == 0 || size >= left) return digits;
    digits.insert(left -= size, style.group_separator);
  }
}

// Nothing unless `number` is digits with at most one point.
std::optional<std::string> magnitude(std::string_view number, const NumberStyle& style) {
  std::string digits = concat("0", take_field(number, "."));
  const size_t whole_size = digits.size();
  digits += number;
  if (digits.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  digits.resize(whole_size + style.decimals + 1, '0');
  bool carry = digits.back() >= '5';
  digits.pop_back();
  for (auto digit = digits.rbegin(); carry; ++digit) {
    carry = *digit == '9';
    *digit = carry ? '0' : static_cast<char>(*digit + 1);
  }
  const size_t zeros =
      std::min(digits.find_first_not_of('0'), whole_size - (style.leading_zero || style.decimals == 0));
  const std::string whole = grouped(digits.substr(zeros, whole_size - zeros), style);
  return style.decimals == 0 ? whole : whole + style.decimal_separator + digits.substr(whole_size);
}

// Empty if there are fewer.
std::string_view nth_layout(std::string_view layouts, UINT index) {
  for (; index > 0 && !layouts.empty(); --index) take_field(layouts, "|");
  return take_field(layouts, "|");
}

template <bool Money, typename Char, typename Key>
int format_number(Key key, DWORD flags, const Char* value, const NumberFormat<Char>* format, Char* buffer,
                  int capacity) {
  const auto locale = find_locale(key);
  if (!locale) return 0;
  if (format != nullptr && flags != 0) return failure(ERROR_INVALID_FLAGS);
  NumberStyle style;
  if (format != nullptr) {
    style = {format->decimals, format->leading_zero != 0, format->grouping, narrow(format->decimal_separator),
             narrow(format->group_separator)};
  }
  const std::string number = narrow(value);
  const bool has_sign = number.starts_with('-');
  const auto text =
      number.empty() || style.decimals > 9 ? std::nullopt : magnitude(std::string_view(number).substr(has_sign), style);
  if (!text) return failure(ERROR_INVALID_PARAMETER);

  std::string_view layout = "n";
  if (has_sign && text->find_first_of("123456789") != std::string::npos) {
    layout = nth_layout(
        Money ? "($n)|-$n|$-n|$n-|(n$)|-n$|n-$|n$-|-n $|-$ n|n $-|$ n-|$ -n|n- $|($ n)|(n $)" : "(n)|-n|- n|n-|n -",
        format != nullptr ? format->negative_order
        : Money           ? 0
                          : 1);
  } else if (Money) {
    layout = nth_layout("$n|n$|$ n|n $", format != nullptr ? format->positive_order : 0);
  }
  if (layout.empty()) return failure(ERROR_INVALID_PARAMETER);
  std::string out;
  for (const char part : layout) {
    if (part == '$') {
      out += format != nullptr ? narrow(format->symbol) : item(*locale, LOCALE_SCURRENCY);
    } else {
      out += part == 'n' ? *text : std::string(1, part);
    }
  }
  return copy_terminated(out, buffer, capacity);
}

}  // namespace

WIN32_EXPORT_AS(kernel32, GetDateFormatA, format_date<char, DWORD>);
WIN32_EXPORT_AS(kernel32, GetDateFormatW, format_date<WCHAR, DWORD>);
WIN32_EXPORT_AS(kernel32, GetDateFormatEx, format_date<WCHAR, const WCHAR*>);
WIN32_EXPORT_AS(kernel32, GetTimeFormatA, format_time<char, DWORD>);
WIN32_EXPORT_AS(kernel32, GetTimeFormatW, format_time<WCHAR, DWORD>);
WIN32_EXPORT_AS(kernel32, GetTimeFormatEx, format_time<WCHAR, const WCHAR*>);
WIN32_EXPORT_AS(kernel32, GetNumberFormatA, format_number<false, char, DWORD>);
WIN32_EXPORT_AS(kernel32, GetNumberFormatW, format_number<false, WCHAR, DWORD>);
WIN32_EXPORT_AS(kernel32, GetNumberFormatEx, format_number<false, WCHAR, const WCHAR*>);
WIN32_EXPORT_AS(kernel32, GetCurrencyFormatA, format_number<true, char, DWORD>);
WIN32_EXPORT_AS(kernel32, GetCurrencyFormatW, format_number<true, WCHAR, DWORD>);
WIN32_EXPORT_AS(kernel32, GetCurrencyFormatEx, format_number<true, WCHAR, const WCHAR*>);

}  // namespace dlgraft::win32
