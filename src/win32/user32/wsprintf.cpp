// user32's own printf: no floating point, no `*`, and at most 1,024 characters with the terminator.
#include <algorithm>
#include <charconv>

#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr size_t longest_wsprintf = 1023;

// %[-][#][0][width][.precision][size]type
struct WsprintfField {
  bool is_left = false, has_prefix = false, has_zeros = false;
  size_t width = 0, precision = 0;
  bool is_short = false, is_long = false, is_64_bits = false;
  char16_t type = 0;
};

template <typename Char>
WsprintfField take_wsprintf_field(const Char*& format) {
  const auto take = [&](Char letter) { return *format == letter && ++format; };
  const auto take_number = [&] {
    size_t number = 0;
    while (*format >= '0' && *format <= '9')
      number = std::min(number * 10 + static_cast<size_t>(*format++ - '0'), 2 * longest_wsprintf);
    return number;
  };
  WsprintfField field;
  while (*format == '-' || *format == '#') (*format++ == '-' ? field.is_left : field.has_prefix) = true;
  field.has_zeros = take('0');
  field.width = take_number();
  if (take('.')) field.precision = take_number();
  field.is_short = take('h');
  field.is_long = take('l') || take('w');
  if (take('I')) field.is_64_bits = take_number() != 32;
  if (*format != 0) field.type = static_cast<char16_t>(*format++);
  return field;
}

template <typename Char, typename Given>
std::basic_string<Char> wsprintf_text(const WsprintfField& field, VaList& arguments) {
  std::basic_string<Given> text;
  if (to_lower(field.type) == 'c') {
    text = arguments.next<Given>();
  } else if (const auto* given = arguments.next<const Given*>()) {
    // With a precision it need not be terminated.
    while ((field.precision == 0 || text.size() < field.precision) && *given != 0) text += *given++;
  }
  if constexpr (std::is_same_v<Char, Given>) {
    return text;
  } else {
    return text_as<Char>(narrow(text.c_str()));
  }
}

std::string wsprintf_number(const WsprintfField& field, VaList& arguments) {
  const bool is_pointer = field.type == 'p', is_signed = field.type == 'd' || field.type == 'i';
  const bool is_hex = !is_signed && field.type != 'u';
  auto value = arguments.next<uint64_t>();
  if (!is_pointer && !field.is_64_bits)
    value = is_signed ? static_cast<uint64_t>(static_cast<int32_t>(value)) : static_cast<uint32_t>(value);
  const bool is_negative = is_signed && static_cast<int64_t>(value) < 0;
  char buffer[20];
  std::string digits(buffer,
                     std::to_chars(buffer, std::end(buffer), is_negative ? -value : value, is_hex ? 16 : 10).ptr);
  const std::string sign = is_negative ? "-" : "";
  const size_t zeros_to = field.has_zeros && !field.is_left ? field.width - std::min(field.width, sign.size()) : 0;
  digits.insert(0, std::max({digits.size(), is_pointer ? 16 : field.precision, zeros_to}) - digits.size(), '0');
  if (is_hex && field.has_prefix) digits.insert(0, "0x");
  if (field.type != 'x')
    std::ranges::transform(digits, digits.begin(),
                           [](char digit) { return static_cast<char>(to_upper(static_cast<char16_t>(digit))); });
  return sign + digits;
}

template <typename Char>
std::basic_string<Char> wsprintf_value(const WsprintfField& field, VaList& arguments) {
  const auto is_one_of = [&](std::u16string_view types) { return types.find(field.type) != types.npos; };
  if (is_one_of(u"diuxXp")) return text_as<Char>(wsprintf_number(field, arguments));
  if (!is_one_of(u"csCS")) return std::basic_string<Char>(field.type != 0 ? 1 : 0, static_cast<Char>(field.type));
  // A capital stands for the other width than the function's own.
  const bool is_wide = field.is_long || (!field.is_short && is_one_of(u"cs") == std::is_same_v<Char, WCHAR>);
  return is_wide ? wsprintf_text<Char, WCHAR>(field, arguments) : wsprintf_text<Char, char>(field, arguments);
}

template <typename Char>
int wsprintf_to(Char* buffer, const Char* format, VaList arguments) {
  std::basic_string<Char> out;
  while (*format != 0 && out.size() < longest_wsprintf) {
    if (*format++ != '%') {
      out += format[-1];
      continue;
    }
    const WsprintfField field = take_wsprintf_field(format);
    auto value = wsprintf_value<Char>(field, arguments);
    if (value.size() < field.width) value.insert(field.is_left ? value.size() : 0, field.width - value.size(), ' ');
    out += value;
  }
  const size_t length = out.copy(buffer, longest_wsprintf);
  buffer[length] = 0;
  return static_cast<int>(length);
}

}  // namespace

WIN32_EXPORT_A_AND_W(user32, wvsprintf, wsprintf_to);

WIN32_EXPORT_VARIADIC(user32, int, wsprintfA, (char* buffer, const char* format, VaList arguments)) {
  return wsprintf_to(buffer, format, arguments);
}

WIN32_EXPORT_VARIADIC(user32, int, wsprintfW, (WCHAR * buffer, const WCHAR* format, VaList arguments)) {
  return wsprintf_to(buffer, format, arguments);
}

}  // namespace dlgraft::win32
