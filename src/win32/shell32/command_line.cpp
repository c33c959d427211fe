// Splitting a command line.
#include <algorithm>
#include <vector>

#include "os/process.h"
#include "win32/kernel32/heap.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

constexpr std::u16string_view argument_gaps = u" \t";

// The program's name knows no escapes.
std::u16string take_program_name(std::u16string_view& line) {
  const bool is_quoted = line.starts_with('"');
  line.remove_prefix(is_quoted ? 1 : 0);
  const std::u16string_view name = line.substr(0, line.find_first_of(is_quoted ? u"\"" : argument_gaps));
  line.remove_prefix(std::min(line.size(), name.size() + 1));
  return std::u16string(name);
}

std::u16string take_shell_argument(std::u16string_view& line) {
  std::u16string argument;
  for (bool is_quoted = false; !line.empty() && (is_quoted || argument_gaps.find(line[0]) == argument_gaps.npos);) {
    const size_t backslashes = std::min(line.find_first_not_of('\\'), line.size());
    if (!line.substr(backslashes).starts_with('"')) {
      argument += line.substr(0, std::max<size_t>(backslashes, 1));
      line.remove_prefix(std::max<size_t>(backslashes, 1));
      continue;
    }
    argument.append(backslashes / 2, '\\');
    line.remove_prefix(backslashes + 1);
    // A doubled quote inside quotes gives one, and also ends them.
    const bool is_escaped = backslashes % 2 != 0, is_doubled = !is_escaped && is_quoted && line.starts_with('"');
    if (is_escaped || is_doubled) argument += '"';
    if (is_doubled) line.remove_prefix(1);
    if (!is_escaped) is_quoted = !is_quoted;
  }
  return argument;
}

}  // namespace

WIN32_EXPORT(shell32, WCHAR**, CommandLineToArgvW, (const WCHAR* text, int* count)) {
  if (text == nullptr || count == nullptr) return failure(ERROR_INVALID_PARAMETER);
  std::u16string_view line = text;
  std::u16string texts =
      line.empty() ? to_utf16(windows_path(os::executable_path().value_or("/"))) : take_program_name(line);
  std::vector<size_t> starts{0};
  for (size_t gap = 0; (gap = line.find_first_not_of(argument_gaps)) != line.npos;) {
    line.remove_prefix(gap);
    texts += u'\0';
    starts.push_back(texts.size());
    texts += take_shell_argument(line);
  }
  auto* pointers = static_cast<WCHAR**>(
      allocate_local((starts.size() + 1) * sizeof(WCHAR*) + (texts.size() + 1) * sizeof(WCHAR), true));
  if (pointers == nullptr) return nullptr;
  auto* copy = reinterpret_cast<WCHAR*>(pointers + starts.size() + 1);
  texts.copy(copy, texts.size());
  std::ranges::transform(starts, pointers, [&](size_t start) { return copy + start; });
  *count = static_cast<int>(starts.size());
  return pointers;
}

}  // namespace dlgraft::win32
