// ntdll's counted strings, and its names for files.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "win32/types.h"

namespace dlgraft::win32::nt {

// ANSI_STRING and UNICODE_STRING.
template <typename Char>
struct CountedString {
  WORD bytes;
  WORD capacity_in_bytes;
  Char* text;

  std::basic_string_view<Char> view() const { return {text, bytes / sizeof(Char)}; }
};
using UnicodeString = CountedString<WCHAR>;

struct ObjectAttributes {
  ULONG size;
  HANDLE folder;
  const UnicodeString* name;
  ULONG flags;
};

// The Windows path for `name`, which lies below `folder` or else has the form \??\Z:\a. Nothing, with the last error
// set to a code or a status, if it is malformed.
std::optional<std::string> path_named(HANDLE folder, std::u16string_view name);

}  // namespace dlgraft::win32::nt
