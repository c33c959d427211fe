// The two locales that exist here. American English is the default of the user, the system and every thread.
#pragma once

#include <optional>
#include <string_view>

#include "win32/types.h"

namespace dlgraft::win32 {

enum class Locale : DWORD { invariant = 0x7f, english = 0x409 };

// By LCID or by name. Nothing, with the last error set, for any other locale.
std::optional<Locale> find_locale(DWORD id);
std::optional<Locale> find_locale(const WCHAR* name);

// The values of LCTYPE that the formatting functions use. Names of days run from Monday.
enum LocaleItem : DWORD {
  LOCALE_SCURRENCY = 0x14,
  LOCALE_SSHORTDATE = 0x1f,
  LOCALE_SLONGDATE = 0x20,
  LOCALE_S1159 = 0x28,
  LOCALE_S2359 = 0x29,
  LOCALE_SDAYNAME1 = 0x2a,
  LOCALE_SABBREVDAYNAME1 = 0x31,
  LOCALE_SMONTHNAME1 = 0x38,
  LOCALE_SABBREVMONTHNAME1 = 0x44,
  LOCALE_STIMEFORMAT = 0x1003,
  LOCALE_SYEARMONTH = 0x1006,
};

// Nothing if there is no such item.
std::optional<std::string_view> locale_item(Locale locale, DWORD item);

}  // namespace dlgraft::win32
