// The C runtime's locale, which is independent of the host's: each category is "C" or American English, and the
// latter comes with any code page.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "win32/kernel32/code_pages.h"

namespace dlgraft::win32::crt {

// The values of LC_COLLATE and the rest, less one.
enum class Category : uint8_t { collate, ctype, monetary, numeric, time };
inline constexpr size_t category_count = 5;

// The bit of the character table that marks the first byte of a longer character.
inline constexpr uint16_t lead_byte = 0x8000;

// Locales never change and live for ever.
struct Locale {
  // Inline functions in Microsoft's headers read these three.
  const uint16_t* types = nullptr;  // indexed from -1
  int32_t max_character_size = 1;
  uint32_t code_page_number = 0;

  const CodePage* code_page = nullptr;                   // null in "C", whose bytes are the first 256 characters
  std::array<uint32_t, category_count> english_pages{};  // for each category its code page, or zero for "C"

  bool is_english(Category category) const { return english_pages[static_cast<size_t>(category)] != 0; }
};

// What a _locale_t points at.
struct LocaleHandle {
  const Locale* locale;
  const void* multibyte_data;
};

const Locale& current_locale();
// The last argument of an _l function, which may be null.
inline const Locale& locale_of(const LocaleHandle* handle) { return handle ? *handle->locale : current_locale(); }

// The character types of "C", indexed from -1.
const uint16_t* plain_character_types();

// tolower and toupper, and their wide forms.
int lower_case(const Locale& locale, char character);
int lower_case(const Locale& locale, char16_t character);
int upper_case(const Locale& locale, char character);
int upper_case(const Locale& locale, char16_t character);

inline constexpr size_t longest_character = 4;

struct Decoded {
  enum class Status : uint8_t { complete, incomplete, invalid };
  Status status = Status::invalid;
  uint8_t length = 0;
  char32_t value = 0;
};
// The first character of `text`. No byte after that character is read.
Decoded decode_character(const Locale& locale, std::string_view text);
// Empty if the locale has no such character.
std::string encode_character(const Locale& locale, char32_t character);

// These append the whole text, or return false at a character that cannot be converted.
bool convert_text(const Locale& locale, std::string_view text, std::u16string& out);
bool convert_text(const Locale& locale, std::u16string_view text, std::string& out);

}  // namespace dlgraft::win32::crt
