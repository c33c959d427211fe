// The engine behind every printf.
#pragma once

#include "base/function_ref.h"
#include "win32/crt/decimal.h"
#include "win32/crt/locale.h"
#include "win32/crt/text.h"
#include "win32/types.h"

namespace dlgraft::win32::crt {

struct PrintDialect {
  Rounding rounding = Rounding::half_up;
  bool traditional_wide = false;   // see is_wide_argument
  bool msvcrt_compatible = false;  // infinity is 1.#INF, and F and N are size prefixes that mean nothing
  bool three_digit_exponents = false;
  bool msvcrt = false;        // what no option of the UCRT brings back
  bool allows_count = false;  // %n
  bool strict = false;        // an unknown conversion is an error, and is not printed as it stands
  bool positional = false;    // %2$s
};

// Takes each piece of the output, and returns false if it could not be written.
template <typename Char>
using Writer = FunctionRef<bool(Text<Char>)>;

// The number of units written, or -1 with errno set.
template <typename Char>
int print_formatted(Writer<Char> write, const Char* format, VaList arguments, const PrintDialect& dialect,
                    const Locale& locale);

}  // namespace dlgraft::win32::crt
