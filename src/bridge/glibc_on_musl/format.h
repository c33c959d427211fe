// A printf format for glibc, in the words that make musl print the same.
#pragma once

#include <cstdarg>

#include "bridge/common.h"

namespace dlgraft::bridge::from_glibc {

// glibc has more conversions and lengths, prints a null pointer as "(nil)", and prints what it does not know as it is.
template <typename Char>
class Format {
 public:
  // It takes none of the arguments. Above a `fortify_level` of zero, "%n" in a writable format ends the process.
  Format(const Char* format, va_list arguments, int fortify_level = 0);

  // Null if there was no memory.
  const Char* get() const { return text_; }

 private:
  const Char* text_;
  Block<Char[]> rewritten_;
};

}  // namespace dlgraft::bridge::from_glibc
