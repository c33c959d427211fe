// The scanf family: the UCRT's entry points, which its headers call with options, and msvcrt's.
#include "os/thread.h"
#include "win32/crt/exports.h"
#include "win32/crt/scan.h"
#include "win32/crt/stream_table.h"
#include "win32/crt/text.h"

namespace dlgraft::win32::crt {
namespace {

// _CRT_INTERNAL_SCANF_*.
enum ScanOption : uint64_t { scan_secure = 0x1, scan_traditional_wide = 0x2, scan_msvcrt_compatible = 0x4 };
constexpr uint64_t msvcrt_scan_options = scan_traditional_wide | scan_msvcrt_compatible;

ScanDialect scan_dialect_for(uint64_t options) {
  return {.sized_buffers = (options & scan_secure) != 0,
          .traditional_wide = (options & scan_traditional_wide) != 0,
          .msvcrt_compatible = (options & scan_msvcrt_compatible) != 0};
}

template <typename Char>
int from_stream(uint64_t options, Stream* stream, const Char* format, const LocaleHandle* locale, VaList arguments) {
  if (stream == nullptr || format == nullptr) return rejected(-1);
  const os::Locked locked(*stream);
  const auto read = [&] { return stream->read_unit<Char>(); };
  const auto put_back = [&](int unit) { stream->put_back(static_cast<Char>(unit)); };
  return scan_formatted({read, put_back}, format, arguments, scan_dialect_for(options), locale_of(locale));
}

template <typename Char>
int from_text(uint64_t options, const Char* text, size_t limit, const Char* format, const LocaleHandle* locale,
              VaList arguments) {
  if (text == nullptr) return rejected(-1);
  size_t taken = 0;
  const auto read = [&] { return taken < limit && text[taken] != 0 ? unit_value(text[taken++]) : end_of_file; };
  const auto put_back = [&](int) { --taken; };
  return scan_formatted({read, put_back}, format, arguments, scan_dialect_for(options), locale_of(locale));
}

}  // namespace

CRT_EXPORT_PAIR(__stdio_common_vfscanf, __stdio_common_vfwscanf, from_stream);
CRT_EXPORT_PAIR(__stdio_common_vsscanf, __stdio_common_vswscanf, from_text);

#define FROM_STREAM(options, stream) from_stream(msvcrt_scan_options | options, stream, format, nullptr, arguments)
#define FROM_TEXT(options, limit, locale) \
  from_text(msvcrt_scan_options | options, text, limit, format, locale, arguments)

MSVCRT_VARIADIC_FAMILY(scanf, vscanf, wscanf, vwscanf, (const Char* format, VaList arguments),
                       FROM_STREAM(0, standard_stream(0)));
MSVCRT_VARIADIC_FAMILY(scanf_s, vscanf_s, wscanf_s, vwscanf_s, (const Char* format, VaList arguments),
                       FROM_STREAM(scan_secure, standard_stream(0)));
MSVCRT_VARIADIC_FAMILY(fscanf, vfscanf, fwscanf, vfwscanf, (Stream * stream, const Char* format, VaList arguments),
                       FROM_STREAM(0, stream));
MSVCRT_VARIADIC_FAMILY(fscanf_s, vfscanf_s, fwscanf_s, vfwscanf_s,
                       (Stream * stream, const Char* format, VaList arguments), FROM_STREAM(scan_secure, stream));
MSVCRT_VARIADIC_FAMILY(sscanf, vsscanf, swscanf, vswscanf, (const Char* text, const Char* format, VaList arguments),
                       FROM_TEXT(0, SIZE_MAX, nullptr));
MSVCRT_VARIADIC_FAMILY(sscanf_s, vsscanf_s, swscanf_s, vswscanf_s,
                       (const Char* text, const Char* format, VaList arguments),
                       FROM_TEXT(scan_secure, SIZE_MAX, nullptr));

WIN32_EXPORT_VARIADIC(msvcrt, int, _snscanf, (const char* text, size_t limit, const char* format, VaList arguments)) {
  return FROM_TEXT(0, limit, nullptr);
}

WIN32_EXPORT_VARIADIC(msvcrt, int, _sscanf_l,
                      (const char* text, const char* format, const LocaleHandle* locale, VaList arguments)) {
  return FROM_TEXT(0, SIZE_MAX, locale);
}

}  // namespace dlgraft::win32::crt
