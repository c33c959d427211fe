#include "win32/kernel32/environment.h"

#include <cstdlib>

#include "os/process.h"
#include "os/system.h"
#include "os/thread.h"
#include "platform/platform.h"
#include "win32/kernel32/paths.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

// It orders the DLLs' own uses. The host's getenv knows nothing of it.
constinit os::Mutex environment_mutex;

// Names such as "=Z:", in which C runtimes keep each drive's current folder. The host cannot hold them.
std::vector<std::string>& hidden_entries() {
  static Immortal<std::vector<std::string>> entries;
  return *entries;
}

std::string_view name_in(std::string_view entry) { return entry.substr(0, entry.find('=', 1)); }

void for_each_entry(FunctionRef<void(std::string_view)> visit) {
  for (const std::string& entry : hidden_entries()) visit(entry);
  for (char** entry = platform::program_arguments().environment; entry != nullptr && *entry != nullptr; ++entry) {
    if (name_in(*entry) != *entry) visit(*entry);
  }
}

// The host may have names that differ only in case: the exact one wins.
std::string_view entry_named(std::string_view name) {
  const std::u16string sought = to_utf16(name);
  std::string_view found;
  for_each_entry([&](std::string_view entry) {
    const std::string_view candidate = name_in(entry);
    if (candidate.size() != name.size()) return;
    if (candidate == name || (found.empty() && compare_ignoring_case(to_utf16(candidate), sought) == 0)) found = entry;
  });
  return found;
}

// Backslashes are literal, except before a quote.
void append_quoted(std::string& line, std::string_view argument) {
  if (!argument.empty() && argument.find_first_of(" \t\"") == std::string_view::npos) return append(line, argument);
  line += '"';
  size_t backslashes = 0;
  for (const char letter : argument) {
    if (letter == '"') line.append(backslashes + 1, '\\');
    backslashes = letter == '\\' ? backslashes + 1 : 0;
    line += letter;
  }
  line.append(backslashes, '\\') += '"';
}

template <typename Char>
DWORD get_variable(const Char* name, Char* buffer, DWORD capacity) {
  const auto value = environment_value(narrow(name));
  if (!value) return failure(ERROR_ENVVAR_NOT_FOUND);
  if (value->empty()) set_last_error(ERROR_SUCCESS);
  return copy_or_measure(*value, buffer, capacity);
}

template <typename Char>
BOOL set_variable(const Char* name, const Char* value) {
  const std::string text = narrow(value);
  return set_environment_value(narrow(name), value != nullptr ? std::optional<std::string_view>(text) : std::nullopt);
}

template <typename Char>
Char* get_block() {
  std::string block;
  for (const std::string& entry : environment_entries()) block.append(entry) += '\0';
  const auto units = text_as<Char>(block);
  auto* copy = static_cast<Char*>(std::calloc(units.size() + 2, sizeof(Char)));
  if (copy == nullptr) return failure(ERROR_NOT_ENOUGH_MEMORY);
  units.copy(copy, units.size());
  return copy;
}

template <typename Char>
BOOL free_block(Char* block) {
  std::free(block);
  return TRUE;
}

template <typename Char>
DWORD expand(const Char* source, Char* buffer, DWORD capacity) {
  const std::string text = narrow(source);
  std::string expanded;
  for (size_t at = 0; at < text.size();) {
    const size_t closing = text[at] == '%' ? text.find('%', at + 1) : std::string::npos;
    const size_t length = closing == std::string::npos ? 1 : closing + 1 - at;
    const auto value = length > 2 ? environment_value(text.substr(at + 1, length - 2)) : std::nullopt;
    expanded += value.value_or(text.substr(at, length));
    at += length;
  }
  const DWORD length = copy_or_measure(expanded, buffer, capacity);
  return buffer != nullptr && length < capacity ? length + 1 : length;
}

template <typename Char>
const Char* get_command_line() {
  static Immortal<std::basic_string<Char>> line(text_as<Char>(command_line()));
  return line->c_str();
}

template <typename Char>
DWORD get_temporary_folder(DWORD capacity, Char* buffer) {
  return copy_or_measure(full_path(temporary_folder() + "/"), buffer, capacity);
}

}  // namespace

std::optional<std::string> environment_value(std::string_view name) {
  const os::Locked locked(environment_mutex);
  const std::string_view entry = entry_named(name);
  if (entry.empty()) return std::nullopt;
  return std::string(entry.substr(name.size() + 1));
}

bool set_environment_value(std::string_view name, std::optional<std::string_view> value) {
  if (name.empty() || name_in(name) != name) return failure(ERROR_INVALID_PARAMETER);
  const os::Locked locked(environment_mutex);
  const std::string existing(entry_named(name));
  if (name.starts_with('=')) {
    std::erase(hidden_entries(), existing);
    if (value) hidden_entries().push_back(concat(name, "=", *value));
    return true;
  }
  const std::string host_name(existing.empty() ? name : name_in(existing));
  return succeeded(os::set_environment_variable(host_name.c_str(), value ? std::string(*value).c_str() : nullptr));
}

std::vector<std::string> environment_entries() {
  const os::Locked locked(environment_mutex);
  std::vector<std::string> entries;
  for_each_entry([&](std::string_view entry) { entries.emplace_back(entry); });
  return entries;
}

const std::string& command_line() {
  static Immortal<std::string> line([] {
    const platform::ProgramArguments arguments = platform::program_arguments();
    std::string joined;
    for (int index = 0; index < arguments.count && arguments.values[index] != nullptr; ++index) {
      if (index > 0) joined += ' ';
      append_quoted(joined, arguments.values[index]);
    }
    return joined;
  }());
  return *line;
}

std::string temporary_folder() {
  for (const char* name : {"TMP", "TEMP", "TMPDIR"}) {
    const auto value = os::is_privileged() ? std::nullopt : environment_value(name);
    if (!value || value->empty()) continue;
    if (auto folder = host_path(*value)) return folder->substr(0, folder->find_last_not_of('/') + 1);
  }
  return "/tmp";
}

WIN32_EXPORT_A_AND_W(kernel32, GetEnvironmentVariable, get_variable);
WIN32_EXPORT_A_AND_W(kernel32, SetEnvironmentVariable, set_variable);
WIN32_EXPORT_A_AND_W(kernel32, GetEnvironmentStrings, get_block);
WIN32_EXPORT_AS(kernel32, GetEnvironmentStrings, get_block<char>);
WIN32_EXPORT_A_AND_W(kernel32, FreeEnvironmentStrings, free_block);
WIN32_EXPORT_A_AND_W(kernel32, ExpandEnvironmentStrings, expand);
WIN32_EXPORT_A_AND_W(kernel32, GetCommandLine, get_command_line);
WIN32_EXPORT_A_AND_W(kernel32, GetTempPath, get_temporary_folder);
WIN32_EXPORT_A_AND_W(kernel32, GetTempPath2, get_temporary_folder);

}  // namespace dlgraft::win32
