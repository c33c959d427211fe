// For the functions that come in an "A" and a "W" form. Each is one template over its character type, and works in
// UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "win32/export.h"
#include "win32/kernel32/errors.h"
#include "win32/kernel32/unicode.h"

#define WIN32_EXPORT_A_AND_W(provider, name, function) \
  WIN32_EXPORT_AS(provider, name##A, function<char>);  \
  WIN32_EXPORT_AS(provider, name##W, function<WCHAR>)

namespace dlgraft::win32 {

// Null counts as empty.
std::string narrow(const char* text);
std::string narrow(const WCHAR* text);

template <typename Char>
std::basic_string<Char> text_as(std::string_view text) {
  if constexpr (std::is_same_v<Char, char>) {
    return std::string(text);
  } else {
    return to_utf16(text);
  }
}

// A negative length means up to the terminator, which is left out.
template <typename Char>
std::basic_string_view<Char> counted_text(const Char* text, int length) {
  return length < 0 ? std::basic_string_view<Char>(text) : std::basic_string_view(text, static_cast<size_t>(length));
}

// Windows has three ways to hand a text to a caller's buffer.

// Paths and the environment: the length of the text if it fits, and else the size that it needs with its terminator.
template <typename Char>
DWORD copy_or_measure(std::string_view text, Char* buffer, DWORD capacity);

// Names: `size` holds the capacity, and receives what copy_or_measure() returns.
template <typename Char>
BOOL copy_and_update_size(std::string_view text, Char* buffer, DWORD* size, ErrorCode if_too_small) {
  if (size == nullptr) return failure(ERROR_INVALID_PARAMETER);
  const DWORD capacity = buffer != nullptr ? *size : 0;
  *size = copy_or_measure(text, buffer, capacity);
  return *size < capacity ? TRUE : failure(if_too_small, FALSE);
}

// Locales and code pages: the count of `units`, which a capacity of zero only asks for. Zero if they do not fit.
template <typename Char>
int copy_units(std::basic_string_view<Char> units, Char* buffer, int capacity) {
  if (capacity < 0 || (capacity > 0 && buffer == nullptr)) return failure(ERROR_INVALID_PARAMETER);
  if (capacity > 0 && units.copy(buffer, static_cast<size_t>(capacity)) < units.size()) {
    return failure(ERROR_INSUFFICIENT_BUFFER);
  }
  if (units.size() > INT32_MAX) return failure(ERROR_ARITHMETIC_OVERFLOW);
  return static_cast<int>(units.size());
}

// The same, terminator included.
template <typename Char>
int copy_terminated(std::string_view text, Char* buffer, int capacity) {
  const auto units = text_as<Char>(text);
  return copy_units<Char>({units.c_str(), units.size() + 1}, buffer, capacity);
}

// For the results that a caller may decline.
template <typename T>
void store_if_wanted(T* place, const std::type_identity_t<T>& value) {
  if (place != nullptr) *place = value;
}

}  // namespace dlgraft::win32
