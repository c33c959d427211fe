#include "win32/kernel32/code_pages.h"

#include <array>
#include <bitset>
#include <memory>
#include <vector>

#include "os/thread.h"
#include "win32/kernel32/text_arguments.h"
#include "win32/os/charset.h"

namespace dlgraft::win32 {
namespace {

constexpr UINT CP_ACP = 0, CP_OEMCP = 1, CP_THREAD_ACP = 3;
constexpr UINT western = 1252, ascii = 20127, latin1 = 28591, japanese = 932;
constexpr DWORD MB_COMPOSITE = 0x2, MB_ERR_INVALID_CHARS = 0x8, MB_ALL_FLAGS = 0xf;
constexpr DWORD WC_ERR_INVALID_CHARS = 0x80, WC_TABLE_FLAGS = 0x670;

char16_t default_character_of(UINT number) { return number == japanese ? u'\u30fb' : u'?'; }

class Utf8 final : public CodePage {
 public:
  uint32_t number() const override { return utf8_code_page; }
  uint32_t max_character_size() const override { return 4; }
  bool is_lead_byte(uint8_t) const override { return false; }
  Converted<std::u16string> decode(std::string_view text) const override {
    return convert<std::u16string, decode_utf8, append_utf16>(text);
  }
  Converted<std::string> encode(std::u16string_view text, std::string_view) const override {
    return convert<std::string, decode_utf16, append_utf8>(text);
  }

 private:
  template <typename String, auto read, auto write>
  static Converted<String> convert(auto text) {
    Converted<String> out;
    out.text.reserve(text.size());
    while (!text.empty()) {
      const DecodedCharacter next = read(text);
      write(out.text, next.value);
      out.lossy |= !next.valid;
      text.remove_prefix(next.length);
    }
    return out;
  }
};

// A set of one or two bytes a character. In the tables, zero stands for "none" everywhere but at zero.
class TabledCodePage final : public CodePage {
 public:
  // Null if the C library does not know it.
  static std::unique_ptr<TabledCodePage> make(uint32_t number) {
    auto page = std::make_unique<TabledCodePage>();
    page->number_ = number;
    if (number == western || number == ascii || number == latin1) {
      page->fill_in_western();
    } else if (!page->fill_in_from_c_library()) {
      return nullptr;
    }
    return page;
  }

  uint32_t number() const override { return number_; }
  uint32_t max_character_size() const override { return lead_bytes_.any() ? 2 : 1; }
  bool is_lead_byte(uint8_t byte) const override { return lead_bytes_[byte]; }

  Converted<std::u16string> decode(std::string_view text) const override {
    Converted<std::u16string> out;
    for (size_t at = 0; at < text.size(); ++at) {
      size_t code = static_cast<uint8_t>(text[at]);
      if (lead_bytes_[code] && at + 1 < text.size() && text[at + 1] != 0) {
        code = code << 8 | static_cast<uint8_t>(text[++at]);
      }
      const bool known = code == 0 || characters_[code] != 0;
      out.text += known ? characters_[code] : default_character_of(number_);
      out.lossy |= !known;
    }
    return out;
  }

  Converted<std::string> encode(std::u16string_view text, std::string_view replacement) const override {
    Converted<std::string> out;
    for (const char16_t character : text) {
      const uint16_t code = codes_[character];
      if (code == 0 && character != 0) {
        out.text += replacement;
        out.lossy = true;
        continue;
      }
      if (code > 0xff) out.text += static_cast<char>(code >> 8);
      out.text += static_cast<char>(code);
    }
    return out;
  }

 private:
  void add(unsigned code, char16_t character) {
    characters_[code] = character;
    if (codes_[character] == 0) codes_[character] = static_cast<uint16_t>(code);
  }

  void fill_in_western() {
    constexpr std::u16string_view from_0x80 = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
    static_assert(from_0x80.size() == 32);
    const char16_t end = number_ == ascii ? 0x80 : 0x100;
    for (char16_t byte = 0; byte < end; ++byte) {
      add(byte, number_ == western && byte >= 0x80 && byte < 0xa0 ? from_0x80[byte - 0x80U] : byte);
    }
  }

  std::string charset_name() const {
    if (number_ > latin1 && number_ <= latin1 + 14) return concat("ISO-8859-", number_ - latin1 + 1);
    if (number_ == 936) return "GBK";
    if (number_ == japanese && !os::CharsetDecoder("CP932")) return "SHIFT_JIS";
    if (number_ == 20866) return "KOI8-R";
    if (number_ == 21866) return "KOI8-U";
    if (number_ == 10000) return "MACINTOSH";
    return concat(number_ < 100 ? "CP0" : "CP", number_);
  }

  bool fill_in_from_c_library() {
    os::CharsetDecoder decoder(charset_name().c_str());
    if (!decoder) return false;
    for (char16_t first = 0; first < 0x100; ++first) {
      char bytes[] = {static_cast<char>(first), 0};
      const auto alone = decoder.decode({bytes, 1});
      // A C library may wait for the second byte before it judges the first.
      const bool may_lead =
          first > 0x80 && (number_ == japanese ? first < 0xa0 || (first >= 0xe0 && first < 0xfd) : first < 0xff);
      lead_bytes_[first] = alone.needs_more && may_lead;
      // Windows gives the unassigned bytes of this range the control character of the same value.
      if (!alone.needs_more && (alone.character || (first >= 0x80 && first < 0xa0 && number_ != japanese))) {
        add(first, alone.character.value_or(first));
      }
      for (unsigned second = 1; alone.needs_more && second < 0x100; ++second) {
        bytes[1] = static_cast<char>(second);
        if (const auto pair = decoder.decode({bytes, 2}).character) add(unsigned{first} << 8 | second, *pair);
      }
    }
    return true;
  }

  uint32_t number_ = 0;
  std::bitset<256> lead_bytes_;
  std::array<char16_t, 0x10000> characters_{};
  std::array<uint16_t, 0x10000> codes_{};
};

struct CPINFO {
  UINT max_character_size;
  BYTE default_character[2];
  BYTE lead_byte_ranges[12];
};

template <typename Char>
struct CPINFOEX {
  UINT max_character_size;
  BYTE default_character[2];
  BYTE lead_byte_ranges[12];
  WCHAR unicode_default_character;
  UINT number;
  Char name[MAX_PATH];
};

template <typename Info>
const CodePage* describe(UINT number, Info* info) {
  const CodePage* page = CodePage::find(number);
  if (page == nullptr || info == nullptr) return failure(ERROR_INVALID_PARAMETER);
  *info = {};
  info->max_character_size = page->max_character_size();
  info->default_character[0] = '?';
  size_t used = 0;
  for (unsigned byte = 1; byte < 0x100; ++byte) {
    if (!page->is_lead_byte(static_cast<BYTE>(byte))) continue;
    if (!page->is_lead_byte(static_cast<BYTE>(byte - 1)) && used < 10) {
      info->lead_byte_ranges[used] = static_cast<BYTE>(byte);
      used += 2;
    }
    info->lead_byte_ranges[used - 1] = static_cast<BYTE>(byte);
  }
  return page;
}

template <typename Char>
BOOL describe_fully(UINT number, DWORD flags, CPINFOEX<Char>* info) {
  if (flags != 0) return failure(ERROR_INVALID_FLAGS);
  const CodePage* page = describe(number, info);
  if (page == nullptr) return FALSE;
  info->number = page->number();
  info->unicode_default_character = info->number == utf8_code_page ? u'\ufffd' : default_character_of(info->number);
  copy_or_measure(concat(page->number()), info->name, MAX_PATH);
  return TRUE;
}

// A length of -1 takes the terminator along.
template <typename Char>
std::basic_string_view<Char> source_text(const Char* text, int length) {
  return {text, counted_text(text, length).size() + (length < 0 ? 1 : 0)};
}

UINT system_code_page() { return utf8_code_page; }

}  // namespace

const CodePage* CodePage::find(uint32_t number) {
  static constinit Utf8 utf8;
  if (number == utf8_code_page || number == CP_ACP || number == CP_OEMCP || number == CP_THREAD_ACP) return &utf8;

  static constinit os::Mutex mutex;
  static Immortal<std::vector<std::unique_ptr<TabledCodePage>>> pages;
  const os::Locked locked(mutex);
  for (const auto& page : *pages) {
    if (page->number() == number) return page.get();
  }
  auto page = TabledCodePage::make(number);
  return page ? pages->emplace_back(std::move(page)).get() : nullptr;
}

WIN32_EXPORT(kernel32, int, MultiByteToWideChar,
             (UINT number, DWORD flags, const char* text, int length, WCHAR* buffer, int capacity)) {
  const CodePage* page = CodePage::find(number);
  if (page == nullptr || text == nullptr || length == 0) return failure(ERROR_INVALID_PARAMETER);
  // UTF-8 ignores the flags about composition. It has to, as the ANSI code page of programs that pass them.
  if ((flags & ~MB_ALL_FLAGS) || ((flags & MB_COMPOSITE) && page->number() != utf8_code_page)) {
    return failure(ERROR_INVALID_FLAGS);
  }
  const auto converted = page->decode(source_text(text, length));
  if (converted.lossy && (flags & MB_ERR_INVALID_CHARS)) return failure(ERROR_NO_UNICODE_TRANSLATION);
  return copy_units<WCHAR>(converted.text, buffer, capacity);
}

WIN32_EXPORT(kernel32, int, WideCharToMultiByte,
             (UINT number, DWORD flags, const WCHAR* text, int length, char* buffer, int capacity,
              const char* replacement, BOOL* replaced)) {
  const CodePage* page = CodePage::find(number);
  if (page == nullptr || text == nullptr || length == 0) return failure(ERROR_INVALID_PARAMETER);
  if (flags & ~(WC_TABLE_FLAGS | (page->number() == utf8_code_page ? WC_ERR_INVALID_CHARS : 0))) {
    return failure(ERROR_INVALID_FLAGS);
  }
  if (replacement == nullptr) replacement = "?";
  const size_t replacement_size = page->is_lead_byte(static_cast<BYTE>(*replacement)) ? 2 : 1;
  const auto converted = page->encode(source_text(text, length), {replacement, replacement_size});
  if (converted.lossy && (flags & WC_ERR_INVALID_CHARS)) return failure(ERROR_NO_UNICODE_TRANSLATION);
  store_if_wanted(replaced, converted.lossy);
  return copy_units<char>(converted.text, buffer, capacity);
}

WIN32_EXPORT(kernel32, BOOL, IsValidCodePage, (UINT number)) {
  return number > CP_THREAD_ACP && CodePage::find(number) != nullptr;
}

WIN32_EXPORT(kernel32, BOOL, IsDBCSLeadByteEx, (UINT number, BYTE byte)) {
  const CodePage* page = CodePage::find(number);
  return page != nullptr ? page->is_lead_byte(byte) : failure(ERROR_INVALID_PARAMETER, false);
}

WIN32_EXPORT(kernel32, BOOL, IsDBCSLeadByte, (BYTE byte)) { return api_IsDBCSLeadByteEx(CP_ACP, byte); }
WIN32_EXPORT(kernel32, BOOL, GetCPInfo, (UINT number, CPINFO* info)) { return describe(number, info) != nullptr; }
WIN32_EXPORT_A_AND_W(kernel32, GetCPInfoEx, describe_fully);
WIN32_EXPORT_AS(kernel32, GetACP, system_code_page);
WIN32_EXPORT_AS(kernel32, GetOEMCP, system_code_page);

// The two code pages are the same, so the choice changes nothing but the answer.
static constinit std::atomic<BOOL> file_functions_use_ansi{TRUE};
WIN32_EXPORT(kernel32, BOOL, AreFileApisANSI, ()) { return file_functions_use_ansi; }
WIN32_EXPORT(kernel32, void, SetFileApisToANSI, ()) { file_functions_use_ansi = TRUE; }
WIN32_EXPORT(kernel32, void, SetFileApisToOEM, ()) { file_functions_use_ansi = FALSE; }

}  // namespace dlgraft::win32
