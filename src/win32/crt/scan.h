// The engine behind every scanf.
#pragma once

#include "base/function_ref.h"
#include "win32/crt/locale.h"
#include "win32/types.h"

namespace dlgraft::win32::crt {

struct ScanDialect {
  bool sized_buffers = false;      // the _s functions: a capacity follows the argument of %c, %s and %[
  bool traditional_wide = false;   // see is_wide_argument
  bool msvcrt_compatible = false;  // F and N are size prefixes that mean nothing, and "1e" is a number
};

struct ScanSource {
  FunctionRef<int()> read;          // a code unit, or -1 at the end
  FunctionRef<void(int)> put_back;  // the last unit read, once at most
};

// The number of arguments assigned, or -1 if the input ended before the first conversion.
template <typename Char>
int scan_formatted(ScanSource source, const Char* format, VaList arguments, const ScanDialect& dialect,
                   const Locale& locale);

}  // namespace dlgraft::win32::crt
