#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {

std::string narrow(const char* text) { return text != nullptr ? text : ""; }
std::string narrow(const WCHAR* text) { return text != nullptr ? to_utf8(text) : ""; }

template <typename Char>
DWORD copy_or_measure(std::string_view text, Char* buffer, DWORD capacity) {
  const auto units = text_as<Char>(text);
  const auto length = static_cast<DWORD>(units.size());
  if (buffer == nullptr || length >= capacity) return length + 1;
  buffer[units.copy(buffer, length)] = 0;
  return length;
}

template DWORD copy_or_measure(std::string_view, char*, DWORD);
template DWORD copy_or_measure(std::string_view, WCHAR*, DWORD);

}  // namespace dlgraft::win32
