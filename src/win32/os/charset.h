// The C library's knowledge of character sets and of Unicode. None of it changes the host's locale.
#pragma once

#include <iconv.h>

#include <optional>
#include <string_view>

#include "base/lifetime.h"

namespace dlgraft::os {

class CharsetDecoder : Pinned {
 public:
  // By iconv's name for the set.
  explicit CharsetDecoder(const char* charset);
  ~CharsetDecoder();
  explicit operator bool() const;

  struct Decoded {
    std::optional<char16_t> character = {};
    bool needs_more = false;
  };
  // The one character that `bytes` spell.
  Decoded decode(std::string_view bytes);

 private:
  iconv_t converter_;
};

struct CharacterFacts {
  bool upper = false;
  bool lower = false;
  bool letter = false;
  bool space = false;
  bool blank = false;
  bool punctuation = false;
  bool control = false;
  bool printable = false;
};
// Beyond ASCII, these need the C.UTF-8 locale to be installed.
CharacterFacts facts_about(char32_t character);
char32_t upper_case_of(char32_t character);
char32_t lower_case_of(char32_t character);

}  // namespace dlgraft::os
