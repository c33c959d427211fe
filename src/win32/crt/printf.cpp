// The printf family: the UCRT's few entry points, which its headers call with options, and msvcrt's many.
#include <algorithm>

#include "os/thread.h"
#include "win32/crt/console.h"
#include "win32/crt/exports.h"
#include "win32/crt/format.h"
#include "win32/crt/stream_table.h"

namespace dlgraft::win32::crt {
namespace {

// _CRT_INTERNAL_PRINTF_*, and some of our own in the upper half.
enum Option : uint64_t {
  may_omit_terminator = 0x1,
  standard_snprintf = 0x2,
  traditional_wide = 0x4,
  msvcrt_compatible = 0x8,
  three_digit_exponents = 0x10,
  standard_rounding = 0x20,
  from_msvcrt = uint64_t{1} << 32,
  secure = uint64_t{1} << 33,
  positional = uint64_t{1} << 34,
};
constexpr uint64_t msvcrt_options = from_msvcrt | traditional_wide | msvcrt_compatible | three_digit_exponents;
constexpr uint32_t two_digit_exponent_format = 1;

constinit std::atomic<bool> count_output_enabled{false};
constinit std::atomic<uint32_t> msvcrt_output_format{0};

PrintDialect dialect_for(uint64_t options) {
  const auto has = [&](uint64_t option) { return (options & option) != 0; };
  const bool msvcrt = has(from_msvcrt);
  return {.rounding = msvcrt                   ? Rounding::seventeen_digits
                      : has(standard_rounding) ? Rounding::current_mode
                                               : Rounding::half_up,
          .traditional_wide = has(traditional_wide),
          .msvcrt_compatible = has(msvcrt_compatible),
          .three_digit_exponents =
              has(three_digit_exponents) && !(msvcrt && msvcrt_output_format == two_digit_exponent_format),
          .msvcrt = msvcrt,
          .allows_count = !has(secure) && (msvcrt || count_output_enabled),
          .strict = has(secure | positional),
          .positional = has(positional)};
}

template <typename Char, uint64_t more_options = 0>
int to_stream(uint64_t options, Stream* stream, const Char* format, const LocaleHandle* locale, VaList arguments) {
  if (stream == nullptr) return rejected(-1);
  // The stream is locked only once the text is ready, or long: a bad format calls a handler, which may not return.
  std::basic_string<Char> pending;
  bool locked = false;
  const auto write_pending = [&] {
    if (!std::exchange(locked, true)) stream->lock();
    return stream->write(Text<Char>(std::exchange(pending, {})));
  };
  const auto collect = [&](Text<Char> piece) { return pending.append(piece).size() < 0x10000 || write_pending(); };
  const int count =
      print_formatted<Char>(collect, format, arguments, dialect_for(options | more_options), locale_of(locale));
  const bool written = write_pending() && stream->finish_writing();
  stream->unlock();
  return written ? count : -1;
}

template <typename Char, uint64_t more_options = 0>
int to_console(uint64_t options, const Char* format, const LocaleHandle* locale, VaList arguments) {
  const auto write = [](Text<Char> piece) { return write_to_console(piece); };
  return print_formatted<Char>(write, format, arguments, dialect_for(options | more_options), locale_of(locale));
}

// Stores what fits, without a terminator. Returns the length of the whole text.
template <typename Char>
int store(uint64_t options, Char* target, size_t capacity, const Char* format, const LocaleHandle* locale,
          VaList arguments) {
  const auto write = [&](Text<Char> piece) {
    const size_t count = piece.copy(target, std::min(piece.size(), capacity));
    target += count;
    capacity -= count;
    return true;
  };
  const int length = print_formatted<Char>(write, format, arguments, dialect_for(options), locale_of(locale));
  if (capacity != 0) *target = 0;
  return length;
}

// The options say what happens to a text that does not fit.
template <typename Char, uint64_t more_options = 0>
int to_buffer(uint64_t options, Char* target, size_t capacity, const Char* format, const LocaleHandle* locale,
              VaList arguments) {
  if (target == nullptr && capacity != 0) return rejected(-1);
  const int length = store(options | more_options, target, capacity, format, locale, arguments);
  if (target == nullptr || (length >= 0 && static_cast<size_t>(length) < capacity)) return length;
  if ((options & may_omit_terminator) != 0) return static_cast<size_t>(length) == capacity ? length : -1;
  if (capacity != 0) target[length < 0 ? 0 : capacity - 1] = 0;
  if ((options & standard_snprintf) != 0) return length;
  return length < 0 || capacity == 0 ? -1 : -2;
}

template <typename Char>
int to_checked_buffer_up_to(uint64_t options, Char* target, size_t capacity, size_t limit, const Char* format,
                            const LocaleHandle* locale, VaList arguments) {
  if (target == nullptr && capacity == 0 && limit == 0) return 0;
  if (target == nullptr || capacity == 0) return rejected(-1);
  const size_t room = std::min(capacity - 1, limit);
  const int length = store(options | secure, target, room, format, locale, arguments);
  target[length < 0 ? 0 : std::min(room, static_cast<size_t>(length))] = 0;
  if (length < 0 || static_cast<size_t>(length) <= room) return length;
  if (limit >= capacity && limit != truncate_to_fit) reject_and_empty(target, capacity, Errno::range);
  return -1;
}

template <typename Char>
int to_checked_buffer(uint64_t options, Char* target, size_t capacity, const Char* format, const LocaleHandle* locale,
                      VaList arguments) {
  if (target == nullptr) return rejected(-1);
  return to_checked_buffer_up_to(options, target, capacity, truncate_to_fit - 1, format, locale, arguments);
}

}  // namespace

CRT_EXPORT_PAIR(__stdio_common_vfprintf, __stdio_common_vfwprintf, to_stream);
CRT_EXPORT_PAIR(__stdio_common_vfprintf_s, __stdio_common_vfwprintf_s, to_stream, secure);
CRT_EXPORT_PAIR(__stdio_common_vfprintf_p, __stdio_common_vfwprintf_p, to_stream, positional);
CRT_EXPORT_PAIR(__conio_common_vcprintf, __conio_common_vcwprintf, to_console);
CRT_EXPORT_PAIR(__conio_common_vcprintf_s, __conio_common_vcwprintf_s, to_console, secure);
CRT_EXPORT_PAIR(__stdio_common_vsprintf, __stdio_common_vswprintf, to_buffer);
CRT_EXPORT_PAIR(__stdio_common_vsprintf_p, __stdio_common_vswprintf_p, to_buffer, positional);
CRT_EXPORT_PAIR(__stdio_common_vsprintf_s, __stdio_common_vswprintf_s, to_checked_buffer);
CRT_EXPORT_PAIR(__stdio_common_vsnprintf_s, __stdio_common_vsnwprintf_s, to_checked_buffer_up_to);

WIN32_EXPORT(crt, int, _get_printf_count_output, ()) { return count_output_enabled; }
WIN32_EXPORT(crt, int, _set_printf_count_output, (int enabled)) { return count_output_enabled.exchange(enabled != 0); }
WIN32_EXPORT(msvcrt, uint32_t, _get_output_format, ()) { return msvcrt_output_format; }
WIN32_EXPORT(msvcrt, uint32_t, _set_output_format, (uint32_t format)) { return msvcrt_output_format.exchange(format); }

#define TO_STREAM(options, stream, locale) to_stream(msvcrt_options | options, stream, format, locale, arguments)
#define TO_BUFFER(target, capacity, locale) \
  to_buffer<Char>(msvcrt_options | may_omit_terminator, target, capacity, format, locale, arguments)

MSVCRT_VARIADIC_FAMILY(printf, vprintf, wprintf, vwprintf, (const Char* format, VaList arguments),
                       TO_STREAM(0, standard_stream(1), nullptr));
MSVCRT_VARIADIC_FAMILY(printf_s, vprintf_s, wprintf_s, vwprintf_s, (const Char* format, VaList arguments),
                       TO_STREAM(secure, standard_stream(1), nullptr));
MSVCRT_VARIADIC_FAMILY(_cprintf, _vcprintf, _cwprintf, _vcwprintf, (const Char* format, VaList arguments),
                       to_console(msvcrt_options, format, nullptr, arguments));
MSVCRT_VARIADIC_FAMILY(fprintf, vfprintf, fwprintf, vfwprintf, (Stream * stream, const Char* format, VaList arguments),
                       TO_STREAM(0, stream, nullptr));
MSVCRT_VARIADIC_FAMILY(fprintf_s, vfprintf_s, fwprintf_s, vfwprintf_s,
                       (Stream * stream, const Char* format, VaList arguments), TO_STREAM(secure, stream, nullptr));
MSVCRT_VARIADIC_FAMILY(_fprintf_l, _vfprintf_l, _fwprintf_l, _vfwprintf_l,
                       (Stream * stream, const Char* format, const LocaleHandle* locale, VaList arguments),
                       TO_STREAM(0, stream, locale));
// Unlike the standard's, msvcrt's swprintf takes no size.
MSVCRT_VARIADIC_FAMILY(sprintf, vsprintf, swprintf, vswprintf, (Char * target, const Char* format, VaList arguments),
                       TO_BUFFER(target, SIZE_MAX, nullptr));
MSVCRT_VARIADIC_FAMILY(_sprintf_l, _vsprintf_l, __swprintf_l, __vswprintf_l,
                       (Char * target, const Char* format, const LocaleHandle* locale, VaList arguments),
                       TO_BUFFER(target, SIZE_MAX, locale));
MSVCRT_VARIADIC_FAMILY(_snprintf, _vsnprintf, _snwprintf, _vsnwprintf,
                       (Char * target, size_t capacity, const Char* format, VaList arguments),
                       TO_BUFFER(target, capacity, nullptr));
MSVCRT_VARIADIC_FAMILY(_snprintf_l, _vsnprintf_l, _snwprintf_l, _vsnwprintf_l,
                       (Char * target, size_t capacity, const Char* format, const LocaleHandle* locale,
                        VaList arguments),
                       TO_BUFFER(target, capacity, locale));
MSVCRT_VARIADIC_FAMILY(_scprintf, _vscprintf, _scwprintf, _vscwprintf, (const Char* format, VaList arguments),
                       TO_BUFFER(nullptr, 0, nullptr));
MSVCRT_VARIADIC_FAMILY(sprintf_s, vsprintf_s, swprintf_s, vswprintf_s,
                       (Char * target, size_t capacity, const Char* format, VaList arguments),
                       to_checked_buffer(msvcrt_options, target, capacity, format, nullptr, arguments));
MSVCRT_VARIADIC_FAMILY(_snprintf_s, _vsnprintf_s, _snwprintf_s, _vsnwprintf_s,
                       (Char * target, size_t capacity, size_t limit, const Char* format, VaList arguments),
                       to_checked_buffer_up_to(msvcrt_options, target, capacity, limit, format, nullptr, arguments));
MSVCRT_VARIADIC_FAMILY(_sprintf_s_l, _vsprintf_s_l, _swprintf_s_l, _vswprintf_s_l,
                       (Char * target, size_t capacity, const Char* format, const LocaleHandle* locale,
                        VaList arguments),
                       to_checked_buffer(msvcrt_options, target, capacity, format, locale, arguments));
// These always terminate. From Visual C++ 2005 on, the standard swprintf is made of them.
MSVCRT_VARIADIC_FAMILY(_snprintf_c, _vsnprintf_c, _swprintf_c, _vswprintf_c,
                       (Char * target, size_t capacity, const Char* format, VaList arguments),
                       std::max(to_buffer(msvcrt_options, target, capacity, format, nullptr, arguments), -1));
MSVCRT_VARIADIC_FAMILY(_snprintf_c_l, _vsnprintf_c_l, _swprintf_c_l, _vswprintf_c_l,
                       (Char * target, size_t capacity, const Char* format, const LocaleHandle* locale,
                        VaList arguments),
                       std::max(to_buffer(msvcrt_options, target, capacity, format, locale, arguments), -1));
WIN32_EXPORT_AS(msvcrt, vsnprintf, narrow_forms::api__snprintf);
WIN32_EXPORT_RAW(msvcrt, _swprintf, &wide_forms::win32_stub_msvcrt_swprintf);
WIN32_EXPORT_AS(msvcrt, _vswprintf, wide_forms::api_swprintf);

}  // namespace dlgraft::win32::crt
