#include "bridge/glibc_on_musl/format.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <string>

#include "bridge/glibc_on_musl/errors.h"
#include "bridge/glibc_on_musl/glibc_abi.h"
#include "bridge/newer_glibc/directives.h"

namespace dlgraft::bridge::from_glibc {
namespace {

// Counts from one. Zero is none.
using Position = unsigned;

template <typename Char>
struct PrintDirective {
  // `last` is the argument that was last taken in turn.
  PrintDirective(const Char* percent, Position& last) : start(percent) {
    const Char* next = percent + 1;
    position = take_position(next);
    is_numbered = position != 0;
    for (flags = next; is_one_of(*next, "-+ #0'I"); ++next) is_special |= *next == 'I';
    flags_end = next;
    width = take_amount(next, width_position, last);
    if (*next == '.') precision = take_amount(++next, precision_position, last);
    length = next;
    size = take_length(next, "jzZt");
    conversion = *next > 0 && *next < 0x7f ? static_cast<char>(*next) : '\0';
    end = next + (*next != 0);
    is_integer = is_one_of(conversion, "bBdinouxX");
    is_floating = is_one_of(conversion, "aAeEfFgG");
    const bool takes_argument = is_integer || is_floating || is_one_of(conversion, "cCsSp");
    position = !takes_argument ? 0 : is_numbered ? position : ++last;
    is_special |= is_one_of(conversion, "bBp") || is_wide_text() ||
                  (takes_argument ? !is_known_length(next) : end - start > 2 || !is_one_of(conversion, "%m"));
  }

  static Position take_position(const Char*& next) {
    const Char* after = next;
    const auto number = static_cast<Position>(take_decimal(after));
    return *after == '$' && number != 0 ? (next = after + 1, number) : 0;
  }

  static int take_amount(const Char*& next, Position& from, Position& last) {
    if (*next != '*') return take_decimal(next);
    if ((from = take_position(++next)) == 0) from = ++last;
    return 0;
  }

  bool is_known_length(const Char* length_end) const {
    if (length == length_end) return true;
    if (is_integer) return is_one_of(*length, "hljzt");
    return length_end - length == 1 &&
           (*length == 'l' ? conversion != 'C' && conversion != 'S' : is_floating && *length == 'L');
  }

  bool is_wide_text() const { return conversion == 'S' || (conversion == 's' && size >= 8); }
  bool has_flag(char flag) const { return std::find(flags, flags_end, flag) != flags_end; }

  int type() const {
    using enum glibc::ArgumentType;
    if (conversion == 'n') return int_argument | pointer_flag;
    if (is_floating) return double_argument | (size == 16 ? long_double_flag : 0);
    if (is_integer) return size >= 8 ? long_flag : size == 2 ? short_flag : size == 1 ? char_argument : int_argument;
    if (conversion == 'p') return pointer_argument;
    if (conversion == 'c' || conversion == 's') return conversion == 'c' ? char_argument : string_argument;
    return conversion == 'C' ? wide_char_argument : wide_string_argument;
  }

  const Char* start;
  const Char* flags;
  const Char* flags_end;
  const Char* length;
  const Char* end;
  Position position;
  Position width_position = 0;
  Position precision_position = 0;
  int width;
  int precision = -1;
  int size;  // as take_length() gives it
  char conversion;
  bool is_numbered;
  bool is_integer;
  bool is_floating;
  bool is_special = false;
};

template <typename Char, typename Visit>
void for_each_directive(const Char* format, const Visit& visit) {
  for (Position last = 0; *format != 0;) {
    if (*format++ != '%') continue;
    const PrintDirective<Char> directive(format - 1, last);
    visit(directive);
    format = directive.end;
  }
}

// Gives how many arguments there are, and the types of the first `room`.
template <typename Char>
Position find_types(const Char* format, size_t room, int* types) {
  Position count = 0;
  const auto note = [&](Position position, int type) {
    count = std::max(count, position);
    if (position != 0 && position <= room) types[position - 1] = type;
  };
  for_each_directive(format, [&](const PrintDirective<Char>& directive) {
    note(directive.width_position, glibc::int_argument);
    note(directive.precision_position, glibc::int_argument);
    note(directive.position, directive.type());
  });
  return count;
}

// By position. A floating-point one is passed over.
template <typename Char>
Block<uint64_t[]> read_arguments(const Char* format, va_list arguments) {
  const Position count = find_types(format, 0, nullptr);
  const auto types = allocate<int>(count + 1);
  auto values = allocate<uint64_t>(count + 1);
  if (!types || !values) return nullptr;
  find_types(format, count, types.get());
  va_list rest;
  va_copy(rest, arguments);
  for (Position index = 0; index < count; ++index) {
    if (types[index] == glibc::double_argument) {
      va_arg(rest, double);
    } else if (types[index] == (glibc::double_argument | glibc::long_double_flag)) {
      va_arg(rest, long double);
    } else {
      values[index + 1] = va_arg(rest, uint64_t);
    }
  }
  va_end(rest);
  return values;
}

// It runs twice: without `out` to count, and then to write.
template <typename Char>
class Rewriter {
 public:
  Rewriter(const uint64_t* values, int error_number, Char* out)
      : values_(values), error_number_(error_number), out_(out) {}

  size_t rewrite(const Char* format) {
    for_each_directive(format, [&](const PrintDirective<Char>& directive) {
      put(std::exchange(format, directive.end), directive.start);
      directive.is_special ? translate(directive) : put(directive.start, directive.end);
    });
    put(format, format + std::char_traits<Char>::length(format));
    return size_;
  }

 private:
  template <typename Letter>
  void put(const Letter* start, const Letter* end) {
    if (out_ != nullptr) std::copy(start, end, out_ + size_);
    size_ += static_cast<size_t>(end - start);
  }
  void put(std::string_view text) { put(text.data(), text.data() + text.size()); }
  void repeat(char letter, int64_t count) {
    if (out_ != nullptr && count > 0) std::fill_n(out_ + size_, count, letter);
    size_ += static_cast<size_t>(std::max<int64_t>(count, 0));
  }

  // Has musl take the directive's arguments, and print nothing of them.
  void pass_over(const PrintDirective<Char>& directive) {
    for (const Position position : {directive.width_position, directive.precision_position, directive.position}) {
      char text[24] = "%.0s";
      if (directive.is_numbered) std::snprintf(text, sizeof text, "%%%u$.0s", position);
      if (position != 0) put(text);
    }
  }

  int64_t width_of(const PrintDirective<Char>& directive) const {
    const int64_t width =
        directive.width_position != 0 ? static_cast<int>(values_[directive.width_position]) : directive.width;
    return directive.has_flag('-') ? -std::abs(width) : width;
  }

  void put_field(const PrintDirective<Char>& directive, std::string_view prefix, int64_t zeros, std::string_view text) {
    const int64_t width = width_of(directive);
    const int64_t padding = std::abs(width) - std::ssize(prefix) - std::max<int64_t>(zeros, 0) - std::ssize(text);
    pass_over(directive);
    repeat(' ', width > 0 ? padding : 0);
    put(prefix);
    repeat('0', zeros);
    put(text);
    repeat(' ', width < 0 ? padding : 0);
  }

  void put_binary(const PrintDirective<Char>& directive) {
    const uint64_t value = values_[directive.position] & ~uint64_t{0} >> (64 - 8 * std::clamp(directive.size, 1, 8));
    char digits[64];
    char* first = std::end(digits);
    for (uint64_t rest = value; rest != 0; rest >>= 1) *--first = static_cast<char>('0' + (rest & 1));
    const std::string_view text(first, std::end(digits));
    const std::string_view prefix = !directive.has_flag('#') || value == 0 ? ""
                                    : directive.conversion == 'b'          ? "0b"
                                                                           : "0B";
    int64_t least = directive.precision_position != 0 ? static_cast<int>(values_[directive.precision_position])
                                                      : directive.precision;
    if (least < 0) least = std::max<int64_t>(1, directive.has_flag('0') ? width_of(directive) - std::ssize(prefix) : 0);
    put_field(directive, prefix, least - std::ssize(text), text);
  }

  void translate(const PrintDirective<Char>& directive) {
    const char conversion = directive.conversion;
    if (conversion == 'b' || conversion == 'B') return put_binary(directive);
    if (conversion == 'p' && values_[directive.position] == 0) return put_field(directive, "", 0, "(nil)");
    if (directive.is_wide_text() && values_[directive.position] == 0) return put_field(directive, "", 0, "(null)");
    if (conversion == 'm' && directive.has_flag('#')) {
      char number[16];
      std::snprintf(number, sizeof number, "%d", error_number_);
      const char* const name = name_of_error(error_number_);
      return put_field(directive, "", 0, name != nullptr ? name : number);
    }
    if (directive.position == 0 && conversion != 'm') {
      pass_over(directive);
      put("%");
      return conversion == '%' ? put("%") : put(directive.start, directive.end);
    }
    for (const Char* next = directive.start; next != directive.length; ++next) {
      if (*next != 'I') put(next, next + 1);
    }
    const int size = directive.size;
    if (directive.is_integer) put(size == 1 ? "hh" : size == 2 ? "h" : size == 4 ? "" : "l");
    if (directive.is_floating && size == 16) put("L");
    if (is_one_of(conversion, "cs") && size >= 8) put("l");
    put(directive.end - 1, directive.end);
  }

  const uint64_t* values_;
  int error_number_;
  Char* out_;
  size_t size_ = 0;
};

// Where the system will not tell, it is not.
bool is_writable(Address address) {
  const ScopedValue kept(errno, 0);
  FILE* const maps = fopen("/proc/self/maps", "re");
  if (maps == nullptr) return false;
  uint64_t start = 0;
  uint64_t end = 0;
  char rights[5] = "";
  while (end <= address.value && fscanf(maps, "%" SCNx64 "-%" SCNx64 " %4s%*[^\n]", &start, &end, rights) == 3)
    continue;
  fclose(maps);
  return start <= address.value && address.value < end && rights[1] == 'w';
}

}  // namespace

template <typename Char>
Format<Char>::Format(const Char* format, va_list arguments, int fortify_level) : text_(format) {
  bool is_special = false;
  for_each_directive(format, [&](const PrintDirective<Char>& directive) {
    is_special |= directive.is_special;
    if (directive.conversion == 'n' && fortify_level > 0 && is_writable(address_of(format))) {
      end_for("*** %n in writable segment detected ***\n");
    }
  });
  if (!is_special) return;
  const int error_number = errno;
  if (const auto values = read_arguments(format, arguments)) {
    rewritten_ = allocate<Char>(Rewriter<Char>(values.get(), error_number, nullptr).rewrite(format) + 1);
    if (rewritten_) Rewriter<Char>(values.get(), error_number, rewritten_.get()).rewrite(format);
  }
  if ((text_ = rewritten_.get()) != nullptr) errno = error_number;
}
template class Format<char>;
template class Format<wchar_t>;

BRIDGED(size_t, parse_printf_format, (const char* format, size_t room, int* types)) {
  return find_types(format, room, types);
}

// musl's printf takes no new conversions. libquadmath asks at its start, and goes on without.
BRIDGED(int, register_printf_specifier, (int, void*, void*)) { return failing(ENOSYS, -1); }
BRIDGED(int, register_printf_modifier, (const wchar_t*)) { return failing(ENOSYS, -1); }
BRIDGED(int, register_printf_type, (void*)) { return failing(ENOSYS, -1); }

}  // namespace dlgraft::bridge::from_glibc
