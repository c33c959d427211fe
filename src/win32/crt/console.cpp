#include "win32/crt/console.h"

#include "base/lifetime.h"
#include "os/descriptor.h"
#include "win32/crt/exports.h"
#include "win32/crt/locale.h"
#include "win32/crt/text.h"
#include "win32/kernel32/file_object.h"

namespace dlgraft::win32::crt {
namespace {

// EOF, or WEOF.
template <typename Char>
constexpr int no_key = is_wide<Char> ? 0xffff : -1;

// What _ungetch has put back.
template <typename Char>
constinit std::atomic<int> returned_key{no_key<Char>};
constinit std::atomic<char16_t> second_surrogate{0};

std::shared_ptr<FileObject> open_console() { return FileObject::open("CON", {.rights = may_read | may_write}); }

// Meanwhile keys arrive one by one, without an echo, and Ctrl+C is a key like any other.
int with_raw_keyboard(int otherwise, FunctionRef<int(FileObject&)> action) {
  const auto console = open_console();
  const auto modes = console ? os::terminal_of(console->file()) : std::nullopt;
  if (!modes || !os::set_terminal_modes(console->file(), {})) return otherwise;
  const ScopeExit restore([&] { (void)os::set_terminal_modes(console->file(), *modes); });
  return action(*console);
}

// The terminal has turned Enter into a line feed.
int read_key_byte(FileObject& console) {
  char byte = 0;
  if (console.read(std::as_writable_bytes(std::span(&byte, 1))) != 1) return no_key<char>;
  return byte == '\n' ? '\r' : unit_value(byte);
}

int read_key_unit(FileObject& console) {
  constexpr Locale of_terminal{.max_character_size = 4, .code_page_number = utf8_code_page};
  std::string bytes;
  while (decode_character(of_terminal, bytes).status == Decoded::Status::incomplete) {
    const int byte = read_key_byte(console);
    if (byte == no_key<char>) return no_key<char16_t>;
    bytes += static_cast<char>(byte);
  }
  const std::u16string units = to_utf16(bytes);
  if (units[0] >= 0xd800 && units[0] <= 0xdbff) second_surrogate = units[1];
  return units[0];
}

template <typename Char>
int put_key(Char unit) {
  return write_to_console(Text<Char>(&unit, 1)) ? unit_value(unit) : no_key<Char>;
}

template <typename Char, bool echoes>
int get_key() {
  if (const int key = returned_key<Char>.exchange(no_key<Char>); key != no_key<Char>) return key;
  int key = is_wide<Char> ? second_surrogate.exchange(0) : 0;
  if (key == 0)
    key = with_raw_keyboard(no_key<Char>, [](FileObject& console) {
      return is_wide<Char> ? read_key_unit(console) : read_key_byte(console);
    });
  return echoes && key != no_key<Char> ? put_key(static_cast<Char>(key)) : key;
}

template <typename Char>
int unget_key(std::conditional_t<is_wide<Char>, char16_t, int> given) {
  const int key = unit_value(static_cast<Char>(given));
  int none = no_key<Char>;
  return given != none && returned_key<Char>.compare_exchange_strong(none, key) ? key : no_key<Char>;
}

template <typename Char>
int put_on_console(const Char* text) {
  return text == nullptr ? rejected(-1) : write_to_console(Text<Char>(text)) ? 0 : -1;
}

}  // namespace

bool write_to_console(std::string_view text) {
  const auto console = open_console();
  return console && console->write(std::as_bytes(std::span(text)));
}

// A character of two units may come in two calls.
bool write_to_console(std::u16string_view text) {
  static constinit std::atomic<char16_t> first_surrogate{0};
  std::u16string units(text);
  if (const char16_t first = first_surrogate.exchange(0)) units.insert(0, 1, first);
  if (!units.empty() && units.back() >= 0xd800 && units.back() <= 0xdbff) {
    first_surrogate = units.back();
    units.pop_back();
  }
  return write_to_console(to_utf8(units));
}

#define CONSOLE_FORMS(narrow, wide, ...)      \
  CRT_EXPORT_PAIR(narrow, wide, __VA_ARGS__); \
  CRT_EXPORT_PAIR(narrow##_nolock, wide##_nolock, __VA_ARGS__)

CONSOLE_FORMS(_getch, _getwch, get_key, false);
CONSOLE_FORMS(_getche, _getwche, get_key, true);
CONSOLE_FORMS(_ungetch, _ungetwch, unget_key);
CONSOLE_FORMS(_putch, _putwch, put_key);
CRT_EXPORT_PAIR(_cputs, _cputws, put_on_console);

WIN32_EXPORT(crt, int, _kbhit, ()) {
  if (returned_key<char> != no_key<char>) return 1;
  return with_raw_keyboard(0, [](FileObject& console) -> int { return os::has_input(console.file()); });
}

}  // namespace dlgraft::win32::crt
