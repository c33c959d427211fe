// The standard handles, and a terminal in the role of the console.
#include "os/descriptor.h"
#include "win32/kernel32/code_pages.h"
#include "win32/kernel32/file_object.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD ENABLE_PROCESSED_INPUT = 1, ENABLE_LINE_INPUT = 2, ENABLE_ECHO_INPUT = 4;
// A terminal always processes control characters, wraps lines, and obeys escape sequences.
constexpr DWORD output_modes = 0x7;

constinit os::Mutex console_mutex;
constinit std::optional<HANDLE> standard_handles[3];
constinit std::atomic<UINT> input_code_page{utf8_code_page};
constinit std::atomic<UINT> output_code_page{utf8_code_page};

// STD_INPUT_HANDLE is -10, and the other two follow downwards.
std::optional<int> descriptor_for(DWORD which) {
  const DWORD descriptor = static_cast<DWORD>(-10) - which;
  if (descriptor > 2) return failure(ERROR_INVALID_HANDLE).nothing();
  return static_cast<int>(descriptor);
}

struct Console {
  std::shared_ptr<FileObject> file;
  os::Terminal terminal;

  bool is_input() const { return !file->allows(may_write); }
};

std::optional<Console> console_of(HANDLE handle) {
  auto file = object_of<FileObject>(handle);
  const auto terminal = file ? os::terminal_of(file->file()) : std::nullopt;
  if (!terminal) return failure(ERROR_INVALID_HANDLE);
  return Console{std::move(file), *terminal};
}

template <typename Char>
BOOL write_console(HANDLE handle, const Char* text, DWORD length, DWORD* written) {
  store_if_wanted(written, 0);
  const auto console = console_of(handle);
  if (!console) return FALSE;
  std::string bytes;
  if constexpr (std::is_same_v<Char, WCHAR>) {
    bytes = to_utf8({text, length});
  } else if (output_code_page == utf8_code_page) {
    bytes.assign(text, length);
  } else {
    bytes = to_utf8(CodePage::find(output_code_page)->decode({text, length}).text);
  }
  if (!console->file->write(std::as_bytes(std::span(bytes)))) return FALSE;
  store_if_wanted(written, length);
  return TRUE;
}

template <typename Char>
BOOL read_console(HANDLE handle, Char* buffer, DWORD capacity, DWORD* count) {
  const auto console = console_of(handle);
  if (!console) return FALSE;
  static constinit os::Mutex reading;
  static Immortal<std::basic_string<Char>> unread;
  const os::Locked locked(reading);
  if (unread->empty() && capacity > 0) {
    char bytes[4096];  // the longest line that a terminal holds
    const auto size = console->file->read(std::as_writable_bytes(std::span(bytes)));
    if (!size) return FALSE;
    std::u16string line = to_utf16({bytes, *size});
    if (console->terminal.by_line && line.ends_with('\n')) line.insert(line.size() - 1, u"\r");
    if constexpr (std::is_same_v<Char, WCHAR>) {
      *unread = line;
    } else {
      *unread = CodePage::find(input_code_page)->encode(line, "?").text;
    }
  }
  *count = static_cast<DWORD>(unread->copy(buffer, capacity));
  unread->erase(0, *count);
  return TRUE;
}

template <std::atomic<UINT>& chosen>
BOOL set_code_page(UINT number) {
  const CodePage* page = CodePage::find(number);
  if (page == nullptr || page->number() != number) return failure(ERROR_INVALID_PARAMETER);
  chosen = number;
  return TRUE;
}

struct ScreenInformation {
  WORD columns, rows, cursor_column, cursor_row, attributes, left, top, right, bottom, most_columns, most_rows;
};

// STARTUPINFO, in either form. Nothing is asked of this process's windows.
void get_startup_information(void* information) {
  constexpr DWORD size = 104;
  std::memcpy(std::memset(information, 0, size), &size, sizeof size);
}

}  // namespace

HANDLE standard_handle(int descriptor) {
  const os::Locked locked(console_mutex);
  std::optional<HANDLE>& handle = standard_handles[descriptor];
  if (handle) return *handle;
  auto file = FileObject::around(os::File::borrow(descriptor), descriptor == 0 ? may_read : may_write);
  return file ? handle.emplace(open_handle(std::move(file))) : nullptr;
}

void set_standard_handle(int descriptor, HANDLE handle) {
  const os::Locked locked(console_mutex);
  standard_handles[descriptor] = handle;
}

WIN32_EXPORT(kernel32, HANDLE, GetStdHandle, (DWORD which)) {
  const auto descriptor = descriptor_for(which);
  return descriptor ? standard_handle(*descriptor) : invalid_handle();
}

WIN32_EXPORT(kernel32, BOOL, SetStdHandle, (DWORD which, HANDLE handle)) {
  const auto descriptor = descriptor_for(which);
  if (descriptor) set_standard_handle(*descriptor, handle);
  return descriptor.has_value();
}

// The linked-in runtime of Visual C++ up to 2010 calls it at start-up. There is no such limit to raise.
WIN32_EXPORT(kernel32, uint32_t, SetHandleCount, (uint32_t count)) { return count; }

WIN32_EXPORT(kernel32, BOOL, GetConsoleMode, (HANDLE handle, DWORD* mode)) {
  const auto console = console_of(handle);
  if (!console) return FALSE;
  const os::Terminal& terminal = console->terminal;
  *mode = !console->is_input() ? output_modes
                               : terminal.signals * ENABLE_PROCESSED_INPUT | terminal.by_line * ENABLE_LINE_INPUT |
                                     terminal.echo * ENABLE_ECHO_INPUT;
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, SetConsoleMode, (HANDLE handle, DWORD mode)) {
  const auto console = console_of(handle);
  if (!console) return FALSE;
  if (!console->is_input())
    return (mode & output_modes) == output_modes ? TRUE : failure(ERROR_INVALID_PARAMETER, FALSE);
  return succeeded(os::set_terminal_modes(console->file->file(), {.signals = (mode & ENABLE_PROCESSED_INPUT) != 0,
                                                                  .by_line = (mode & ENABLE_LINE_INPUT) != 0,
                                                                  .echo = (mode & ENABLE_ECHO_INPUT) != 0}));
}

WIN32_EXPORT(kernel32, BOOL, GetConsoleScreenBufferInfo, (HANDLE handle, ScreenInformation* information)) {
  const auto console = console_of(handle);
  if (!console) return FALSE;
  constexpr WORD grey_on_black = 7;
  const WORD columns = console->terminal.columns != 0 ? console->terminal.columns : 80;
  const WORD rows = console->terminal.rows != 0 ? console->terminal.rows : 25;
  *information = {columns, rows, 0, 0, grey_on_black, 0, 0, WORD(columns - 1), WORD(rows - 1), columns, rows};
  return TRUE;
}

WIN32_EXPORT(kernel32, BOOL, SetConsoleTextAttribute, (HANDLE handle, WORD attributes)) {
  // Windows counts blue, green, red; a terminal counts red, green, blue.
  const auto colour = [](int bits, int base) {
    return base + (bits & 8 ? 60 : 0) + (bits >> 2 & 1) + (bits & 2) + (bits & 1) * 4;
  };
  std::string escape = "\x1b[0";
  if ((attributes & 0xf) != 7) append(escape, ";", colour(attributes & 0xf, 30));
  if ((attributes & 0xf0) != 0) append(escape, ";", colour(attributes >> 4 & 0xf, 40));
  escape += 'm';
  return write_console(handle, escape.data(), static_cast<DWORD>(escape.size()), nullptr);
}

WIN32_EXPORT_A_AND_W(kernel32, WriteConsole, write_console);
WIN32_EXPORT_A_AND_W(kernel32, ReadConsole, read_console);
WIN32_EXPORT(kernel32, UINT, GetConsoleCP, ()) { return input_code_page; }
WIN32_EXPORT(kernel32, UINT, GetConsoleOutputCP, ()) { return output_code_page; }
WIN32_EXPORT_AS(kernel32, SetConsoleCP, set_code_page<input_code_page>);
WIN32_EXPORT_AS(kernel32, SetConsoleOutputCP, set_code_page<output_code_page>);
WIN32_EXPORT(kernel32, void*, GetConsoleWindow, ()) { return nullptr; }

// Ctrl+C is the host's to handle, so there is never a handler to remove.
WIN32_EXPORT(kernel32, BOOL, SetConsoleCtrlHandler, (const void* handler, BOOL add)) {
  return failure(handler != nullptr && !add ? ERROR_INVALID_PARAMETER : ERROR_NOT_SUPPORTED);
}

WIN32_EXPORT_AS(kernel32, GetStartupInfoA, get_startup_information);
WIN32_EXPORT_AS(kernel32, GetStartupInfoW, get_startup_information);

}  // namespace dlgraft::win32
