// A format with nothing special in it goes to the host whole. Any other goes one directive at a time.
#include "bridge/newer_glibc/scanning.h"

#include <algorithm>
#include <cstring>
#include <cwchar>
#include <string>

#include "bridge/common.h"
#include "bridge/newer_glibc/directives.h"
#include "bridge/newer_glibc/integers.h"

namespace dlgraft::bridge {
namespace {

int host_scan(FILE* stream, const char* format, va_list arguments) { return vfscanf(stream, format, arguments); }
int host_scan(FILE* stream, const wchar_t* format, va_list arguments) { return vfwscanf(stream, format, arguments); }
int host_scan(const char* text, const char* format, va_list arguments) { return vsscanf(text, format, arguments); }
int host_scan(const wchar_t* text, const wchar_t* format, va_list list) { return vswscanf(text, format, list); }

// The text up to a conversion, and that conversion.
template <typename Char>
struct ScanDirective {
  ScanDirective(const Char* format, Dialect dialect) : start(format), percent(format) {
    while (*percent != 0 && *percent != '%') ++percent;
    conversion = end = percent;
    if (*percent == 0) return;
    const Char* next = percent + 1;
    position = static_cast<unsigned>(take_decimal(next));
    if (*next++ != '$') next = percent + 1, position = 0;
    for (; is_one_of(*next, "*'I"); ++next) (*next == '*' ? is_suppressed : is_special) = true;
    width = static_cast<unsigned>(take_decimal(next));
    const bool is_old_flag = dialect == Dialect::gnu && *next == 'a' && is_one_of(next[1], "sS[");
    if ((allocates = is_old_flag || *next == 'm')) ++next;
    is_special |= is_old_flag;
    const Char* const length = next;
    size = static_cast<unsigned>(take_length(next, "jzt"));
    end = (conversion = next) + (*next != 0);
    if (*conversion == '[') {
      if (*end == '^') ++end;
      if (*end == ']') ++end;
      while (*end != 0 && *end++ != ']') continue;
    }
    is_integer = is_one_of(*conversion, "bdinouxX");
    is_special |= is_one_of(*length, is_integer ? "Lqw" : "q") || (!is_integer && size == 16 && *length == 'l');
    is_special |= *conversion == 'b' || (*conversion == 'i' && dialect == Dialect::c23);
  }

  bool assigns() const { return *conversion != 0 && *conversion != '%' && !is_suppressed; }

  // In the words that every C library knows, followed by "%n". Without the conversion, it skips to where that starts.
  void write(Char* out, bool with_conversion) const {
    const auto put = [&](std::string_view text) { out = std::copy(text.begin(), text.end(), out); };
    out = std::copy(start, percent, out);
    if (with_conversion) {
      put(is_suppressed ? "%*" : "%");
      char digits[16];
      if (width != 0) put({digits, static_cast<size_t>(snprintf(digits, sizeof digits, "%u", width))});
      if (allocates) put("m");
      put(size == 1 ? "hh" : size == 2 ? "h" : size == 4 ? "" : size == 8 || is_integer ? "l" : "L");
      out = std::copy(conversion, end, out);
    } else if (*conversion != 'n' && *conversion != 0) {
      put(" ");
    }
    put("%n");
    *out = 0;
  }

  const Char* start;
  const Char* percent;
  const Char* conversion;
  const Char* end;
  unsigned position = 0;
  unsigned width = 0;
  unsigned size = 4;  // as take_length() gives it
  bool is_suppressed = false;
  bool allocates = false;
  bool is_integer = false;
  bool is_special = false;
};

template <typename Char>
class ScanInput {
 public:
  static constexpr uint32_t at_end = UINT32_MAX;

  explicit ScanInput(FILE* stream) : stream_(stream) { flockfile(stream); }
  explicit ScanInput(const Char* text) : text_(text) {}
  ScanInput(const ScanInput&) = delete;
  ~ScanInput() {
    if (stream_ != nullptr) funlockfile(stream_);
  }

  int scan_piece(const Char* format, ...) {
    BRIDGE_ARGUMENTS(format);
    return stream_ != nullptr ? host_scan(stream_, format, arguments) : host_scan(text_ + consumed, format, arguments);
  }

  uint32_t peek() {
    if (stream_ == nullptr)
      return text_[consumed] != 0 ? static_cast<std::make_unsigned_t<Char>>(text_[consumed]) : at_end;
    return static_cast<uint32_t>(sizeof(Char) == 1 ? static_cast<wint_t>(ungetc(getc(stream_), stream_))
                                                   : ungetwc(getwc(stream_), stream_));
  }
  void skip() {
    if (stream_ != nullptr) sizeof(Char) == 1 ? static_cast<wint_t>(getc(stream_)) : getwc(stream_);
    ++consumed;
  }

  size_t consumed = 0;

 private:
  FILE* stream_ = nullptr;
  const Char* text_ = nullptr;
};

// For "%i" and "%b".
template <typename Char>
std::optional<uint64_t> scan_integer(ScanInput<Char>& input, const ScanDirective<Char>& directive, Binary binary) {
  const size_t limit = directive.width != 0 ? input.consumed + directive.width : SIZE_MAX;
  const auto next = [&] { return input.consumed < limit ? input.peek() : input.at_end; };
  const bool is_negative = next() == '-';
  if (is_negative || next() == '+') input.skip();
  unsigned base = *directive.conversion == 'b' ? 2 : 0;
  bool has_digits = next() == '0';
  if (has_digits) {
    input.skip();
    const unsigned prefixed = base_of_prefix(next(), base, base == 2 ? Binary::with_prefix : binary);
    if (prefixed != 0) input.skip();
    base = prefixed != 0 ? prefixed : base != 0 ? base : 8;
  }
  if (base == 0) base = 10;
  IntegerDigits digits;
  for (unsigned digit = 0; (digit = digit_value(next())) < base; input.skip(), has_digits = true)
    digits.add(digit, base);
  if (!has_digits) return std::nullopt;
  return *directive.conversion == 'b' ? digits.value<uint64_t>(is_negative)
                                      : static_cast<uint64_t>(digits.value<int64_t>(is_negative));
}

void* pointer_argument(va_list arguments, unsigned position) {
  va_list rest;
  va_copy(rest, arguments);
  void* pointer = nullptr;
  while (position-- != 0) pointer = va_arg(rest, void*);
  va_end(rest);
  return pointer;
}

template <typename Char>
int scan_by_directive(Dialect dialect, ScanInput<Char>&& input, const Char* format, va_list arguments) {
  constexpr size_t most_added = 32;
  const auto piece = allocate<Char>(std::char_traits<Char>::length(format) + most_added);
  if (!piece) return EOF;
  int assigned = 0;
  for (unsigned position = 0; *format != 0;) {
    const ScanDirective<Char> directive(format, dialect);
    format = directive.end;
    if (directive.assigns()) position = directive.position != 0 ? directive.position : position + 1;
    void* const target = directive.assigns() ? pointer_argument(arguments, position) : nullptr;
    const Char conversion = *directive.conversion;
    const bool is_own = conversion == 0 || is_one_of(conversion, "bin");
    directive.write(piece.get(), !is_own);
    int count = -1;
    const int outcome = !is_own && target != nullptr ? input.scan_piece(piece.get(), target, &count)
                                                     : input.scan_piece(piece.get(), &count);
    if (count < 0) return outcome == EOF && assigned == 0 ? EOF : assigned;
    input.consumed += static_cast<size_t>(count);
    if (is_own && conversion != 0) {
      if (conversion != 'n' && input.peek() == input.at_end) return assigned == 0 ? EOF : assigned;
      const auto value =
          conversion == 'n' ? input.consumed : scan_integer(input, directive, Binary{dialect == Dialect::c23});
      if (!value) return assigned;
      if (target != nullptr) std::memcpy(target, &*value, std::min<size_t>(directive.size, sizeof *value));
    }
    assigned += target != nullptr && conversion != 'n';
  }
  return assigned;
}

template <typename Char, typename Source>
int scan_source(Dialect dialect, Source source, const Char* format, va_list arguments) {
  for (const Char* rest = format; *rest != 0;) {
    const ScanDirective<Char> directive(rest, dialect);
    if (directive.is_special) return scan_by_directive(dialect, ScanInput<Char>(source), format, arguments);
    rest = directive.end;
  }
  return host_scan(source, format, arguments);
}

}  // namespace

template <typename Char>
int scan(Dialect dialect, FILE* stream, const Char* format, va_list arguments) {
  return scan_source(dialect, stream, format, arguments);
}
template <typename Char>
int scan(Dialect dialect, const Char* text, const Char* format, va_list arguments) {
  return scan_source(dialect, text, format, arguments);
}
template int scan(Dialect, FILE*, const char*, va_list);
template int scan(Dialect, FILE*, const wchar_t*, va_list);
template int scan(Dialect, const char*, const char*, va_list);
template int scan(Dialect, const wchar_t*, const wchar_t*, va_list);

namespace newer {

BRIDGED_SCANNERS(2.38, __isoc23_, , char, Dialect::c23)
BRIDGED_SCANNERS(2.38, __isoc23_, w, wchar_t, Dialect::c23)

}  // namespace newer
}  // namespace dlgraft::bridge
