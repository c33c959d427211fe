#include "win32/crt/scan.h"

#include <algorithm>
#include <optional>

#include "win32/crt/conversion_size.h"
#include "win32/crt/decimal.h"
#include "win32/crt/text.h"

namespace dlgraft::win32::crt {
namespace {

constexpr int end_of_input = -1;

// The text between the brackets of %[.
template <typename Char>
class ScanSet {
 public:
  // Moves `format` past the closing bracket. Nothing if there is none.
  static std::optional<ScanSet> take(const Char*& format) {
    ScanSet set;
    set.inverted_ = *format == '^';
    const Char* start = format += set.inverted_;
    if (*format == ']') ++format;
    while (*format != 0 && *format != ']') ++format;
    if (*format == 0) return std::nullopt;
    set.members_ = Text<Char>(start, format++);
    return set;
  }

  // Microsoft's ranges may run in either direction.
  bool contains(int unit) const {
    for (size_t index = 0; index < members_.size(); ++index) {
      const int first = unit_value(members_[index]);
      if (index + 2 < members_.size() && members_[index + 1] == '-') index += 2;
      const int last = unit_value(members_[index]);
      if (unit >= std::min(first, last) && unit <= std::max(first, last)) return !inverted_;
    }
    return inverted_;
  }

 private:
  Text<Char> members_;
  bool inverted_ = false;
};

// Every member that returns bool returns false if the scan must stop.
template <typename Char>
class Scanner {
 public:
  Scanner(ScanSource source, const Char* format, VaList arguments, const ScanDialect& dialect, const Locale& locale)
      : source_(source), format_(format), arguments_(arguments), dialect_(dialect), locale_(locale) {}

  int run() {
    bool matched = true;
    while (matched && *format_ != 0) matched = follow_directive();
    if (lookahead_ && *lookahead_ != end_of_input) source_.put_back(*lookahead_);
    return !matched && starved_ && !has_converted_ ? -1 : assigned_;
  }

 private:
  int peek() {
    if (room_ == 0) return end_of_input;
    if (!lookahead_) lookahead_ = source_.read();
    return *lookahead_;
  }

  void advance() {
    lookahead_.reset();
    ++consumed_;
    --room_;
  }

  bool take_if(int unit) {
    if (peek() != unit) return false;
    advance();
    return true;
  }

  void skip_spaces() {
    while (is_space<Char>(peek())) advance();
  }

  bool has_input() {
    starved_ = peek() == end_of_input;
    return !starved_;
  }

  bool follow_directive() {
    room_ = UINT64_MAX;
    const int unit = unit_value(*format_++);
    if (is_space<Char>(unit)) {
      skip_spaces();
      return true;
    }
    if (unit == '%') {
      if (*format_ != '%') return convert();
      ++format_;
      skip_spaces();
    }
    return has_input() && take_if(unit);
  }

  bool convert() {
    discard_ = *format_ == '*';
    format_ += discard_;
    uint64_t width = 0;
    while (is_digit(*format_)) width = std::min<uint64_t>(width * 10 + digit_value(*format_++), UINT32_MAX);
    while (dialect_.msvcrt_compatible && (*format_ == 'F' || *format_ == 'N')) ++format_;
    size_ = take_size_prefix(format_);
    const int letter = unit_value(*format_);
    if (letter == 0) return rejected(false);
    ++format_;
    if (letter == 'n') return store(&consumed_, integer_size(size_));

    const bool characters = ascii_lower(letter) == 'c';
    if (!characters && letter != '[') skip_spaces();
    if (!has_input()) return false;
    room_ = width != 0 ? width : characters ? 1 : UINT64_MAX;
    if (!scan_field(letter)) return false;
    has_converted_ = true;
    assigned_ += !discard_;
    return true;
  }

  bool scan_field(int letter) {
    switch (ascii_lower(letter)) {
      case 'd':
      case 'u':
        return scan_integer(10);
      case 'i':
        return scan_integer(0);
      case 'o':
        return scan_integer(8);
      case 'p':
        size_ = SizePrefix::bits64;
        [[fallthrough]];
      case 'x':
        return scan_integer(16);
      case 'a':
      case 'e':
      case 'f':
      case 'g':
        return size_ == SizePrefix::l || size_ == SizePrefix::capital_l ? scan_float<double>() : scan_float<float>();
      case 'c':
        return scan_text(letter == 'C', false, [](int) { return true; });
      case 's':
        return scan_text(letter == 'S', true, [](int unit) { return !is_space<Char>(unit); });
      case '[':
        if (const auto set = ScanSet<Char>::take(format_)) {
          return scan_text(false, true, [&](int unit) { return set->contains(unit); });
        }
        [[fallthrough]];
      default:
        return rejected(false);
    }
  }

  bool scan_integer(unsigned base) {
    const bool negative = take_if('-');
    if (!negative) take_if('+');
    bool has_digits = false;
    if ((base == 0 || base == 16) && take_if('0')) {
      has_digits = !take_if('x') && !take_if('X');
      base = has_digits && base == 0 ? 8 : 16;
    }
    if (base == 0) base = 10;
    uint64_t value = 0;
    bool overflowed = false;
    for (; digit_value(peek()) < base; advance()) {
      overflowed |= __builtin_mul_overflow(value, base, &value);
      overflowed |= __builtin_add_overflow(value, digit_value(peek()), &value);
      has_digits = true;
    }
    if (negative) value = 0 - value;
    if (overflowed && !dialect_.msvcrt_compatible) value = UINT64_MAX;
    return has_digits && store(&value, integer_size(size_));
  }

  template <typename Float>
  bool scan_float() {
    FloatParser parser;
    while (parser.accept(peek())) advance();
    if (dialect_.msvcrt_compatible ? parser.number_length() == 0 : !parser.is_complete()) return false;
    bool out_of_range = false;
    const auto value = parser.value<Float>(out_of_range);
    return store(&value, sizeof value);
  }

  bool scan_text(bool capital, bool terminated, FunctionRef<bool(int)> belongs) {
    std::basic_string<Char> text;
    for (; peek() != end_of_input && belongs(peek()); advance()) text += static_cast<Char>(peek());
    if (text.empty()) return false;
    if (discard_) return true;
    const bool wide = is_wide_argument<Char>(size_, capital, dialect_.traditional_wide);
    if (wide == is_wide<Char>) return store_text(text, terminated);
    if constexpr (!is_wide<Char>) complete_last_character(text);
    std::conditional_t<is_wide<Char>, std::string, std::u16string> converted;
    if (!convert_text(locale_, text, converted)) return failed(Errno::illegal_sequence, false);
    return store_text(converted, terminated);
  }

  // A width may have ended in the middle of a character.
  void complete_last_character(std::string& text) {
    room_ = longest_character;
    for (size_t start = 0; start < text.size();) {
      const Decoded decoded = decode_character(locale_, std::string_view(text).substr(start));
      if (decoded.status == Decoded::Status::complete) {
        start += decoded.length;
      } else if (decoded.status == Decoded::Status::incomplete && peek() != end_of_input) {
        text += static_cast<char>(peek());
        advance();
      } else {
        return;
      }
    }
  }

  template <typename Unit>
  bool store_text(const std::basic_string<Unit>& text, bool terminated) {
    auto* target = arguments_.next<Unit*>();
    if (target == nullptr) return rejected(false);
    const size_t needed = text.size() + terminated;
    if (dialect_.sized_buffers) {
      const auto capacity = arguments_.next<uint32_t>();
      if (capacity < needed) {
        if (capacity != 0) target[0] = 0;
        return failed(Errno::no_memory, false);
      }
    }
    std::copy_n(text.c_str(), needed, target);
    return true;
  }

  // Both architectures are little-endian, so the first bytes of an integer are its value cut short.
  bool store(const void* value, size_t size) {
    if (discard_) return true;
    auto* target = arguments_.next<void*>();
    if (target == nullptr) return rejected(false);
    std::memcpy(target, value, size);
    return true;
  }

  ScanSource source_;
  const Char* format_;
  VaList arguments_;
  const ScanDialect& dialect_;
  const Locale& locale_;
  std::optional<int> lookahead_;
  uint64_t consumed_ = 0;
  uint64_t room_ = UINT64_MAX;  // what is left of the field's width
  int assigned_ = 0;
  SizePrefix size_ = SizePrefix::none;
  bool discard_ = false;
  bool starved_ = false;
  bool has_converted_ = false;
};

}  // namespace

template <typename Char>
int scan_formatted(ScanSource source, const Char* format, VaList arguments, const ScanDialect& dialect,
                   const Locale& locale) {
  if (format == nullptr) return rejected(-1);
  return Scanner<Char>(source, format, arguments, dialect, locale).run();
}

template int scan_formatted(ScanSource, const char*, VaList, const ScanDialect&, const Locale&);
template int scan_formatted(ScanSource, const char16_t*, VaList, const ScanDialect&, const Locale&);

}  // namespace dlgraft::win32::crt
