#include "win32/crt/format.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>

#include "win32/crt/conversion_size.h"
#include "win32/crt/format_float.h"

namespace dlgraft::win32::crt {
namespace {

struct Conversion {
  size_t position = 0;  // of the argument, from 1; zero for the next
  bool left = false;
  bool plus = false;
  bool space = false;
  bool alternate = false;
  bool zero = false;
  int64_t width = 0;
  int64_t precision = -1;
  SizePrefix size = SizePrefix::none;
};

// ANSI_STRING and UNICODE_STRING, for %Z.
struct CountedString {
  uint16_t bytes;
  uint16_t capacity;
  const void* text;
};

constexpr int64_t most_positions = 100;

// Every member that returns bool returns false once the call has failed.
template <typename Char>
class Printer {
 public:
  Printer(Writer<Char> write, const Char* format, VaList arguments, const PrintDialect& dialect, const Locale& locale)
      : write_(write), format_(format), arguments_(arguments), dialect_(dialect), locale_(locale) {}

  int run() {
    while (*format_ != 0) {
      const Char* start = format_;
      while (*format_ != 0 && *format_ != '%') ++format_;
      if (!put(Text<Char>(start, format_))) return -1;
      if (*format_ == 0) break;
      ++format_;
      if (!parse() || !convert()) return -1;
    }
    return static_cast<int>(written_);
  }

 private:
  int64_t take_number() {
    int64_t number = 0;
    while (is_digit(*format_)) number = std::min<int64_t>(number * 10 + (*format_++ - '0'), int64_t{INT_MAX} + 1);
    return number;
  }

  size_t take_position() {
    if (!dialect_.positional) return 0;
    const Char* start = format_;
    const int64_t position = take_number();
    if (position >= 1 && position <= most_positions && *format_++ == '$') return static_cast<size_t>(position);
    format_ = start;
    return 0;
  }

  template <typename T>
  T argument(size_t position) {
    if (position == 0) return arguments_.next<T>();
    VaList from_start = arguments_;
    while (--position != 0) from_start.next<uint64_t>();
    return from_start.next<T>();
  }

  int64_t take_amount() {
    if (*format_ != '*') return take_number();
    ++format_;
    return argument<int32_t>(take_position());
  }

  bool* flag_named(Char name) {
    switch (name) {
      case '-':
        return &conversion_.left;
      case '+':
        return &conversion_.plus;
      case ' ':
        return &conversion_.space;
      case '#':
        return &conversion_.alternate;
      case '0':
        return &conversion_.zero;
      default:
        return nullptr;
    }
  }

  bool parse() {
    conversion_ = {.position = take_position()};
    for (; bool* flag = flag_named(*format_); ++format_) *flag = true;
    conversion_.width = take_amount();
    if (conversion_.width < 0) {
      conversion_.left = true;
      conversion_.width = -conversion_.width;
    }
    if (*format_ == '.') {
      ++format_;
      conversion_.precision = take_amount();
    }
    while (dialect_.msvcrt_compatible && (*format_ == 'F' || *format_ == 'N')) ++format_;
    conversion_.size = take_size_prefix(format_);
    return std::max(conversion_.width, conversion_.precision) <= INT_MAX || failed(Errno::range, false);
  }

  bool convert() {
    const Char* letter = format_;
    if (*letter == 0) return !dialect_.strict || rejected(false);
    ++format_;
    switch (*letter) {
      case 'd':
      case 'i':
      case 'u':
      case 'o':
      case 'x':
      case 'X':
        return print_integer(static_cast<char>(*letter));
      case 'p':
        conversion_.size = SizePrefix::bits64;
        conversion_.precision = 16;
        conversion_.alternate &= dialect_.msvcrt;
        return print_integer('X');
      case 'a':
      case 'A':
      case 'e':
      case 'E':
      case 'f':
      case 'F':
      case 'g':
      case 'G':
        return print_float(static_cast<char>(*letter));
      case 'c':
      case 'C':
        return takes_wide(*letter == 'C') ? print_character<char16_t>() : print_character<char>();
      case 's':
      case 'S':
        return takes_wide(*letter == 'S') ? print_string<char16_t>() : print_string<char>();
      case 'Z':
        return takes_wide(!dialect_.msvcrt) ? print_counted<char16_t>() : print_counted<char>();
      case 'n':
        return store_count();
      default:
        return dialect_.strict && *letter != '%' ? rejected(false) : put(Text<Char>(letter, 1));
    }
  }

  bool takes_wide(bool capital) const {
    return is_wide_argument<Char>(conversion_.size, capital, dialect_.traditional_wide);
  }

  std::string_view sign_of(bool negative) const {
    return negative ? "-" : conversion_.plus ? "+" : conversion_.space ? " " : "";
  }

  bool print_integer(char letter) {
    const unsigned unused_bits = 64 - 8 * integer_size(conversion_.size);
    const uint64_t shifted = argument<uint64_t>(conversion_.position) << unused_bits;
    const bool is_signed = letter == 'd' || letter == 'i';
    const bool negative = is_signed && static_cast<int64_t>(shifted) < 0;
    const uint64_t magnitude = (negative ? 0 - shifted : shifted) >> unused_bits;
    const unsigned base = letter == 'o' ? 8 : ascii_lower(letter) == 'x' ? 16 : 10;
    const char* alphabet = letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";

    std::array<Char, 22> buffer;
    auto* first = buffer.end();
    for (uint64_t rest = magnitude; rest != 0; rest /= base) *--first = static_cast<Char>(alphabet[rest % base]);
    const Text<Char> digits(first, buffer.end());

    if (conversion_.precision >= 0) conversion_.zero = false;
    int64_t zeros = std::max<int64_t>((conversion_.precision < 0 ? 1 : conversion_.precision) - std::ssize(digits), 0);
    if (conversion_.alternate && base == 8) zeros = std::max<int64_t>(zeros, 1);
    std::string_view prefix = is_signed ? sign_of(negative) : "";
    if (conversion_.alternate && base == 16 && magnitude != 0) prefix = letter == 'X' ? "0X" : "0x";
    return put_field(prefix, zeros + std::ssize(digits), [&] { return repeat('0', zeros) && put(digits); });
  }

  bool print_float(char letter) {
    const auto value = argument<double>(conversion_.position);
    const FloatText text = format_float(value, letter, conversion_.precision, conversion_.alternate, dialect_);
    std::string prefix(sign_of(std::signbit(value)));
    if (!std::isfinite(value) && !dialect_.msvcrt_compatible) {
      conversion_.zero = false;
    } else if (ascii_lower(letter) == 'a') {
      prefix += letter == 'A' ? "0X" : "0x";
    }
    const auto zeros = static_cast<int64_t>(text.zeros);
    return put_field(prefix, std::ssize(text.head) + zeros + std::ssize(text.tail),
                     [&] { return put_ascii(text.head) && repeat('0', zeros) && put_ascii(text.tail); });
  }

  template <typename Unit>
  bool print_character() {
    const auto character = argument<Unit>(conversion_.position);
    return print_text(Text<Unit>(&character, 1));
  }

  template <typename Unit>
  bool print_string() {
    const auto limit = conversion_.precision < 0 ? SIZE_MAX : static_cast<size_t>(conversion_.precision);
    const auto* text = argument<const Unit*>(conversion_.position);
    if (text == nullptr) return print_text(bounded("(null)", limit));
    if constexpr (is_wide<Char> && !is_wide<Unit>) {
      return print_text(first_characters(text, limit));
    } else {
      return print_text(bounded(text, limit));
    }
  }

  // In a wide function, the precision counts characters and not bytes.
  std::string_view first_characters(const char* text, size_t count) const {
    size_t length = 0;
    for (; count != 0 && text[length] != 0; --count) {
      length += std::max<size_t>(decode_character(locale_, {text + length, longest_character}).length, 1);
    }
    return {text, length};
  }

  template <typename Unit>
  bool print_counted() {
    const auto* counted = argument<const CountedString*>(conversion_.position);
    if (counted == nullptr || counted->text == nullptr) return print_text(std::string_view("(null)"));
    return print_text(Text<Unit>(static_cast<const Unit*>(counted->text), counted->bytes / sizeof(Unit)));
  }

  template <typename Unit>
  bool print_text(Text<Unit> text) {
    if constexpr (std::is_same_v<Unit, Char>) {
      return put_field("", std::ssize(text), [&] { return put(text); });
    } else {
      std::basic_string<Char> converted;
      if (!convert_text(locale_, text, converted)) return failed(Errno::illegal_sequence, false);
      return print_text(Text<Char>(converted));
    }
  }

  bool store_count() {
    if (!dialect_.allows_count) return rejected(false);
    std::memcpy(argument<void*>(conversion_.position), &written_, integer_size(conversion_.size));
    return true;
  }

  // Unlike the standard's, Microsoft's 0 flag pads strings too.
  bool put_field(std::string_view prefix, int64_t body_size, FunctionRef<bool()> put_body) {
    const int64_t padding = conversion_.width - std::ssize(prefix) - body_size;
    if (conversion_.left) return put_ascii(prefix) && put_body() && repeat(' ', padding);
    if (conversion_.zero) return put_ascii(prefix) && repeat('0', padding) && put_body();
    return repeat(' ', padding) && put_ascii(prefix) && put_body();
  }

  bool repeat(Char unit, int64_t count) {
    if (count <= 0) return true;
    std::array<Char, 64> run;
    run.fill(unit);
    for (; count > 0; count -= std::ssize(run)) {
      if (!put(Text<Char>(run.data(), std::min(static_cast<size_t>(count), run.size())))) return false;
    }
    return true;
  }

  bool put_ascii(std::string_view text) {
    if constexpr (is_wide<Char>) {
      return put(std::u16string(text.begin(), text.end()));
    } else {
      return put(text);
    }
  }

  bool put(Text<Char> text) {
    written_ += text.size();
    if (written_ > INT_MAX) return failed(Errno::range, false);
    return text.empty() || write_(text);
  }

  Writer<Char> write_;
  const Char* format_;
  VaList arguments_;
  const PrintDialect& dialect_;
  const Locale& locale_;
  Conversion conversion_;
  uint64_t written_ = 0;
};

}  // namespace

template <typename Char>
int print_formatted(Writer<Char> write, const Char* format, VaList arguments, const PrintDialect& dialect,
                    const Locale& locale) {
  if (format == nullptr) return rejected(-1);
  return Printer<Char>(write, format, arguments, dialect, locale).run();
}

template int print_formatted(Writer<char>, const char*, VaList, const PrintDialect&, const Locale&);
template int print_formatted(Writer<char16_t>, const char16_t*, VaList, const PrintDialect&, const Locale&);

}  // namespace dlgraft::win32::crt
