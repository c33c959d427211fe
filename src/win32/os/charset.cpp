#include "win32/os/charset.h"

#include <cerrno>
#include <clocale>
#include <cstdint>
#include <cwctype>

namespace dlgraft::os {
namespace {

locale_t unicode_locale() {
  static const locale_t locale = [] {
    const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return unicode != nullptr ? unicode : newlocale(LC_CTYPE_MASK, "C", nullptr);
  }();
  return locale;
}

}  // namespace

CharsetDecoder::CharsetDecoder(const char* charset) : converter_(iconv_open("UTF-16LE", charset)) {}

CharsetDecoder::~CharsetDecoder() {
  if (*this) iconv_close(converter_);
}

CharsetDecoder::operator bool() const { return reinterpret_cast<intptr_t>(converter_) != -1; }

CharsetDecoder::Decoded CharsetDecoder::decode(std::string_view bytes) {
  char16_t character = 0;
  char* in = const_cast<char*>(bytes.data());
  char* out = reinterpret_cast<char*>(&character);
  size_t in_left = bytes.size();
  size_t out_left = sizeof character;
  const bool failed = iconv(converter_, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1);
  const bool needs_more = failed && errno == EINVAL;
  // Some sets hold a letter back, in case an accent follows.
  iconv(converter_, nullptr, nullptr, &out, &out_left);
  if (failed || out_left != 0) return {.needs_more = needs_more};
  return {.character = character};
}

CharacterFacts facts_about(char32_t character) {
  const locale_t locale = unicode_locale();
  return {.upper = iswupper_l(character, locale) != 0,
          .lower = iswlower_l(character, locale) != 0,
          .letter = iswalpha_l(character, locale) != 0,
          .space = iswspace_l(character, locale) != 0,
          .blank = iswblank_l(character, locale) != 0,
          .punctuation = iswpunct_l(character, locale) != 0,
          .control = iswcntrl_l(character, locale) != 0,
          .printable = iswprint_l(character, locale) != 0};
}

char32_t upper_case_of(char32_t character) { return towupper_l(character, unicode_locale()); }
char32_t lower_case_of(char32_t character) { return towlower_l(character, unicode_locale()); }

}  // namespace dlgraft::os
