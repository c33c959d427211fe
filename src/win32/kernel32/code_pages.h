// Windows' numbered character sets.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dlgraft::win32 {

// Also the ANSI and OEM code page, so that the host's strings pass through the "A" functions unchanged.
inline constexpr uint32_t utf8_code_page = 65001;

template <typename String>
struct Converted {
  String text;
  bool lossy = false;  // something was invalid or had no equivalent, and was replaced
};

class CodePage {
 public:
  // Null if there is none such. It takes CP_ACP, CP_OEMCP and CP_THREAD_ACP too. A code page lives for ever.
  static const CodePage* find(uint32_t number);

  virtual uint32_t number() const = 0;
  virtual uint32_t max_character_size() const = 0;
  // Whether `byte` starts a character of a double-byte set. Never so in UTF-8.
  virtual bool is_lead_byte(uint8_t byte) const = 0;
  virtual Converted<std::u16string> decode(std::string_view text) const = 0;
  // UTF-8 ignores `replacement`, and uses U+FFFD.
  virtual Converted<std::string> encode(std::u16string_view text, std::string_view replacement) const = 0;

 protected:
  ~CodePage() = default;
};

}  // namespace dlgraft::win32
