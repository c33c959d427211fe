// FormatMessage, and the texts of the errors that this runtime reports.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/units.h"
#include "win32/kernel32/heap.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr DWORD width_mask = 0xff, ALLOCATE_BUFFER = 0x100, IGNORE_INSERTS = 0x200, FROM_STRING = 0x400,
                FROM_HMODULE = 0x800, FROM_SYSTEM = 0x1000, ARGUMENT_ARRAY = 0x2000;

// Programs show these to users, who search for them, so they are worded as on Windows.
constexpr std::string_view system_messages = R"(0 The operation completed successfully.
1 Incorrect function.
2 The system cannot find the file specified.
3 The system cannot find the path specified.
4 The system cannot open the file.
5 Access is denied.
6 The handle is invalid.
8 Not enough memory resources are available to process this command.
13 The data is invalid.
14 Not enough memory resources are available to complete this operation.
15 The system cannot find the drive specified.
17 The system cannot move the file to a different disk drive.
18 There are no more files.
19 The media is write protected.
21 The device is not ready.
24 The program issued a command but the command length is incorrect.
31 A device attached to the system is not functioning.
32 The process cannot access the file because it is being used by another process.
33 The process cannot access the file because another process has locked a portion of the file.
38 Reached the end of the file.
50 The request is not supported.
53 The network path was not found.
80 The file exists.
87 The parameter is incorrect.
109 The pipe has been ended.
111 The file name is too long.
112 There is not enough space on the disk.
120 This function is not supported on this system.
122 The data area passed to a system call is too small.
123 The filename, directory name, or volume label syntax is incorrect.
126 The specified module could not be found.
127 The specified procedure could not be found.
131 An attempt was made to move the file pointer before the beginning of the file.
132 The file pointer cannot be set on the specified device or file.
145 The directory is not empty.
156 The recipient process has refused the signal.
158 The segment is already unlocked.
160 One or more arguments are not correct.
161 The specified path is invalid.
170 The requested resource is in use.
183 Cannot create a file when that file already exists.
193 %1 is not a valid Win32 application.
203 The system could not find the environment option that was entered.
206 The filename or extension is too long.
223 The file size exceeds the limit allowed and cannot be saved.
232 The pipe is being closed.
234 More data is available.
258 The wait operation timed out.
259 No more data is available.
267 The directory name is invalid.
288 Attempt to release mutex not owned by caller.
298 Too many posts were made to a semaphore.
307 A requested file lock operation cannot be processed due to an invalid byte range.
317 The system cannot find message text for message number 0x%1 in the message file for %2.
367 The process creation has been blocked.
487 Attempt to access invalid address.
534 Arithmetic result exceeded 32 bits.
995 The I/O operation has been aborted because of either a thread exit or an application request.
997 Overlapped I/O operation is in progress.
998 Invalid access to memory location.
1004 Invalid flags.
1006 The volume for a file has been externally altered so that the opened file is no longer valid.
1113 No mapping for the Unicode character exists in the target multi-byte code page.
1114 A dynamic link library (DLL) initialization routine failed.
1117 The request could not be performed because of an I/O device error.
1132 The base address or the file offset specified does not have the proper alignment.
1142 An attempt was made to create more links on a file than the file system supports.
1150 The specified program requires a newer version of Windows.
1168 Element not found.
1224 The requested operation cannot be performed on a file with a user-mapped section open.
1235 The request was aborted.
1314 A required privilege is not held by the client.
1450 Insufficient system resources exist to complete the requested service.
1453 Insufficient quota to complete the requested service.
1460 This operation returned because the timeout period expired.
1813 The specified resource type cannot be found in the image file.
1814 The specified resource name cannot be found in the image file.
1815 The specified resource language ID cannot be found in the image file.
1921 The name of the file cannot be resolved by the system.
4390 The file or directory is not a reparse point.
)";

std::optional<std::string> system_message(DWORD code) {
  constexpr DWORD error_as_hresult = 0x8007;
  const std::string number = concat(code >> 16 == error_as_hresult ? code & 0xffff : code);
  for (std::string_view lines = system_messages; !lines.empty();) {
    std::string_view line = take_field(lines, "\n");
    if (take_field(line, " ") == number) return concat(line, "\r\n");
  }
  return std::nullopt;
}

// Both an array of arguments and a va_list are slots of eight bytes.
template <typename Char>
class Inserts {
 public:
  explicit Inserts(const uint64_t* slots) : slots_(slots) {}

  // `format` is one of printf's, without the percent sign. Each star in it takes a slot before the value's.
  std::optional<std::string> text(size_t number, std::string_view format) const {
    if (slots_ == nullptr || format.empty()) return std::nullopt;
    const uint64_t* slot = slots_ + number - 1;
    const size_t type_start = std::min(format.find_first_not_of("-+ #0123456789.*"), format.size() - 1);
    std::string layout = "%";
    for (const char letter : format.substr(0, type_start)) {
      layout += letter == '*' ? concat(static_cast<int>(*slot++)) : std::string(1, letter);
    }
    const std::string_view size = format.substr(type_start, format.size() - type_start - 1);
    const char type = format.back();
    const bool is_other_width = type == 'S' || type == 'C';
    const bool is_wide = size == "l" || size == "w" || (size != "h" && (sizeof(Char) == 2) != is_other_width);
    if (type == 's' || type == 'S') {
      if (*slot == 0) return "(null)";
      const Address string(*slot);
      return printed(layout + "s",
                     (is_wide ? narrow(pointer_to<WCHAR>(string)) : narrow(pointer_to<char>(string))).c_str());
    }
    if (type == 'c' || type == 'C') {
      const auto unit = static_cast<WCHAR>(*slot);
      return printed(layout + "s", (is_wide ? to_utf8({&unit, 1}) : std::string(1, static_cast<char>(unit))).c_str());
    }
    if (type == 'p') return printed("%016lX", *slot);
    if (std::string_view("diouxX").find(type) == std::string_view::npos) return std::nullopt;
    if (size == "I64" || size == "I" || size == "ll") return printed(layout + "l" + type, *slot);
    return printed(layout + (size == "h" ? "h" : "") + type, static_cast<unsigned>(*slot));
  }

 private:
  template <typename Value>
  static std::optional<std::string> printed(const std::string& layout, Value value) {
    const int length = std::snprintf(nullptr, 0, layout.c_str(), value);
    if (length < 0 || length > 0xffff) return std::nullopt;
    std::string out(static_cast<size_t>(length), '\0');
    std::snprintf(out.data(), out.size() + 1, layout.c_str(), value);
    return out;
  }

  const uint64_t* slots_;
};

// Breaks each line that is longer than `width` at its last space, or else where it is full.
std::string wrapped(std::string_view text, size_t width) {
  std::string out;
  while (text.size() >= width) {
    const std::string_view line = text.substr(0, width);
    if (const size_t ending = line.find('\n'); ending != std::string_view::npos) {
      out += line.substr(0, ending + 1);
      text.remove_prefix(ending + 1);
      continue;
    }
    const size_t space = line.rfind(' ');
    append(out, line.substr(0, space), "\r\n");
    text.remove_prefix(space == std::string_view::npos ? width : space + 1);
  }
  return out.append(text);
}

template <typename Char>
std::optional<std::string> expand(std::string_view message, DWORD flags, const Inserts<Char>& inserts) {
  const size_t width = flags & width_mask;
  std::string out;
  const auto take = [&](size_t count) { return std::exchange(message, message.substr(count)).substr(0, count); };
  const auto is_at_digit = [&] { return !message.empty() && message[0] >= '0' && message[0] <= '9'; };
  while (!message.empty() && !message.starts_with("%0")) {
    const char letter = take(message.starts_with("\r\n") ? 2 : 1)[0];
    if (letter == '\r' || letter == '\n') {
      out += width != 0 ? " " : "\r\n";
    } else if (letter != '%') {
      out += letter;
    } else if (message.empty()) {
      return std::nullopt;
    } else if (const size_t known = std::string_view("nrt").find(message[0]); known != std::string_view::npos) {
      take(1);
      out += known == 0 ? "\r\n" : known == 1 ? "\r" : "\t";
    } else if (flags & IGNORE_INSERTS) {
      append(out, "%", take(1));
    } else if (!is_at_digit()) {
      out += take(1);
    } else {
      auto number = static_cast<size_t>(take(1)[0] - '0');
      if (is_at_digit()) number = number * 10 + static_cast<size_t>(take(1)[0] - '0');
      std::string_view format = "s";
      if (message.starts_with('!')) {
        const size_t closing = message.find('!', 1);
        if (closing == std::string_view::npos) return std::nullopt;
        format = take(closing + 1).substr(1, closing - 1);
      }
      const auto text = inserts.text(number, format);
      if (!text) return std::nullopt;
      out += *text;
    }
  }
  return width != 0 && width != width_mask ? wrapped(out, width) : out;
}

template <typename Char>
DWORD format_message(DWORD flags, const void* source, DWORD code, DWORD language, Char* buffer, DWORD capacity,
                     const void* arguments) {
  if (buffer == nullptr) return failure(ERROR_INVALID_PARAMETER);
  if (flags & ALLOCATE_BUFFER) *reinterpret_cast<Char**>(buffer) = nullptr;
  std::optional<std::string> message;
  if (flags & FROM_STRING) {
    message = narrow(static_cast<const Char*>(source));
  } else if (flags & FROM_SYSTEM) {
    constexpr DWORD neutral = 0, english = 9;
    if ((language & 0x3ff) != neutral && (language & 0x3ff) != english) return failure(ERROR_RESOURCE_LANG_NOT_FOUND);
    message = system_message(code);
    if (!message) return failure(ERROR_MR_MID_NOT_FOUND);
  } else {
    return failure(flags & FROM_HMODULE ? ERROR_NOT_SUPPORTED : ERROR_INVALID_PARAMETER);
  }
  if (arguments != nullptr && !(flags & (ARGUMENT_ARRAY | IGNORE_INSERTS)))
    arguments = *static_cast<void* const*>(arguments);
  const auto text = expand(*message, flags, Inserts<Char>(static_cast<const uint64_t*>(arguments)));
  if (!text) return failure(ERROR_INVALID_PARAMETER);

  if (flags & ALLOCATE_BUFFER) {
    capacity = std::max(capacity, static_cast<DWORD>(text->size() + 1));
    Char** place = reinterpret_cast<Char**>(buffer);
    buffer = *place = static_cast<Char*>(allocate_local(capacity * sizeof(Char), false));
    if (buffer == nullptr) return 0;
  }
  return copy_and_update_size(*text, buffer, &capacity, ERROR_INSUFFICIENT_BUFFER) ? capacity : 0;
}

}  // namespace

WIN32_EXPORT_A_AND_W(kernel32, FormatMessage, format_message);

}  // namespace dlgraft::win32
