// Numbers from text. musl sets errno where there is none, and its scanf stores nothing for "%Ld".
#include <clocale>
#include <cwchar>

#include "bridge/common.h"
#include "bridge/glibc_on_musl/any_letter.h"
#include "bridge/newer_glibc/integers.h"
#include "bridge/newer_glibc/scanning.h"

namespace dlgraft::bridge::from_glibc {
namespace {

template <auto function, typename Char>
auto parse_floating(const Char* text, Char** end) {
  const int before = errno;
  const auto number = function(text, end);
  if (errno == EINVAL) errno = before;
  return number;
}

using bridge::scan;
int scan(Dialect dialect, const wchar_t* text, const wchar_t* format, va_list arguments) {
  const AnyLetter any_letter;
  return bridge::scan(dialect, text, format, arguments);
}

}  // namespace

// musl has one way to write numbers, so a locale changes nothing. Neither does the flag for grouping.
#define BRIDGED_NUMBER_ALIASES(name) \
  BRIDGE_ALIAS(name##_l, name)       \
  BRIDGE_ALIAS(__##name##_l, name)   \
  BRIDGE_ALIAS(__##name##_internal, name)
#define BRIDGED_INTEGER(name, twin, widest, Integer, Char)                  \
  BRIDGED(Integer, name, (const Char* text, Char** end, int base)) {        \
    return parse_integer<Integer>(text, end, base, Binary::without_prefix); \
  }                                                                         \
  BRIDGE_ALIAS(twin, name)                                                  \
  BRIDGE_ALIAS(widest, name)                                                \
  BRIDGED_NUMBER_ALIASES(name)                                              \
  BRIDGED_NUMBER_ALIASES(twin)
#define BRIDGED_FLOATING(name, Number, Char)                                                          \
  BRIDGED(Number, name, (const Char* text, Char** end)) { return parse_floating<::name>(text, end); } \
  BRIDGED_NUMBER_ALIASES(name)
#define BRIDGED_NUMBERS(prefix, Char)                                               \
  BRIDGED_INTEGER(prefix##tol, prefix##toll, prefix##toimax, long, Char)            \
  BRIDGED_INTEGER(prefix##toul, prefix##toull, prefix##toumax, unsigned long, Char) \
  BRIDGED_FLOATING(prefix##tof, float, Char)                                        \
  BRIDGED_FLOATING(prefix##tod, double, Char)                                       \
  BRIDGED_FLOATING(prefix##told, long double, Char)
BRIDGED_NUMBERS(str, char)
BRIDGED_NUMBERS(wcs, wchar_t)
BRIDGE_ALIAS(strtoq, strtol)
BRIDGE_ALIAS(strtouq, strtoul)

BRIDGED_SCANNERS(2.0, , , char, Dialect::gnu)
BRIDGED_SCANNERS(2.0, , w, wchar_t, Dialect::gnu)
BRIDGED_SCANNERS(2.0, __isoc99_, , char, Dialect::c99)
BRIDGED_SCANNERS(2.0, __isoc99_, w, wchar_t, Dialect::c99)

}  // namespace dlgraft::bridge::from_glibc
