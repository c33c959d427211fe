#pragma once

#include <clocale>
#include <cstdlib>

#include "base/lifetime.h"

namespace dlgraft::bridge::from_glibc {

// musl prints to a wide string, and scans one, by way of the locale's bytes. In its C locale most letters have none.
class AnyLetter : Pinned {
 public:
  AnyLetter() : before_(MB_CUR_MAX == 1 ? uselocale(unicode()) : nullptr) {}
  ~AnyLetter() { uselocale(before_); }

 private:
  static locale_t unicode() {
    static const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return locale;
  }

  locale_t before_;
};

}  // namespace dlgraft::bridge::from_glibc
