// printf's %a, %e, %f and %g.
#pragma once

#include <cstdint>
#include <string>

#include "win32/crt/format.h"

namespace dlgraft::win32::crt {

// The text is `head`, then that many zeros, then `tail`: a precision can be too large to hold in memory.
struct FloatText {
  std::string head;
  uint64_t zeros = 0;
  std::string tail;
};

// Without the sign, and without the 0x of %a. A negative precision means the default.
FloatText format_float(double value, char conversion, int64_t precision, bool alternate, const PrintDialect& dialect);

}  // namespace dlgraft::win32::crt
