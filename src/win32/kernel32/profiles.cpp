// Reading .ini files.
#include <algorithm>
#include <cstdlib>
#include <vector>

#include "win32/kernel32/file_object.h"
#include "win32/kernel32/text_arguments.h"

namespace dlgraft::win32 {
namespace {

std::string_view without_blanks(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

bool is_same_key(std::string_view a, std::string_view b) {
  return compare_ignoring_case(to_utf16(without_blanks(a)), to_utf16(without_blanks(b))) == 0;
}

// A name without a folder would lie in Windows' own, which is not there.
std::string text_of_profile(const std::string& path) {
  if (path.find_first_of("/\\:") == std::string::npos) return {};
  const auto file = FileObject::open(path, {.shared = may_read | may_write | may_delete});
  std::string text(file ? file->size().value_or(0) : 0, '\0');
  if (file) text.resize(file->read(std::as_writable_bytes(std::span(text))).value_or(0));
  if (!text.starts_with("\xff\xfe")) return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
  std::u16string wide(text.size() / 2 - 1, 0);
  std::memcpy(wide.data(), text.data() + 2, wide.size() * 2);
  return to_utf8(wide);
}

struct ProfileLine {
  std::string key;
  std::optional<std::string> value;
};

// The lines of the first section of that name. Without one, the names of the sections.
template <typename Char>
std::vector<ProfileLine> profile_lines(const Char* section, const Char* path) {
  const std::string text = text_of_profile(narrow(path));
  std::vector<ProfileLine> lines;
  bool inside = false;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = without_blanks(take_field(rest, "\r\n"));
    if (line.starts_with('[')) {
      if (inside) break;
      const std::string_view name = without_blanks(line.substr(1, line.find(']') - 1));
      inside = section != nullptr && is_same_key(name, narrow(section));
      if (section == nullptr) lines.push_back({std::string(name), std::nullopt});
    } else if (inside && !line.empty() && !line.starts_with(';')) {
      const size_t equals = line.find('=');
      lines.push_back({std::string(without_blanks(line.substr(0, equals))), std::nullopt});
      if (equals != std::string_view::npos) lines.back().value = without_blanks(line.substr(equals + 1));
    }
  }
  return lines;
}

template <typename Char>
std::optional<std::string> profile_value(const Char* section, const Char* key, const Char* path) {
  for (const auto& [name, value] : profile_lines(section, path)) {
    if (!value || !is_same_key(name, narrow(key))) continue;
    const bool quoted = value->size() >= 2 && value->front() == value->back() && std::strchr("\"'", value->front());
    return quoted ? value->substr(1, value->size() - 2) : value;
  }
  return failure(ERROR_FILE_NOT_FOUND);
}

// What does not fit is cut off. A list has a terminator after each string, and one more.
template <typename Char>
DWORD copy_cut_short(std::string_view text, bool is_list, Char* buffer, DWORD capacity) {
  if (buffer == nullptr || capacity == 0) return 0;
  const auto units = text_as<Char>(text);
  const size_t count = units.size() < capacity ? units.size() : capacity - std::min(capacity, is_list ? 2U : 1U);
  std::fill_n(buffer + units.copy(buffer, count), is_list && count + 2 <= capacity ? 2 : 1, Char());
  if (count < units.size()) set_last_error(ERROR_MORE_DATA);
  return static_cast<DWORD>(count);
}

template <typename Char>
DWORD get_profile_string(const Char* section, const Char* key, const Char* otherwise, Char* buffer, DWORD capacity,
                         const Char* path) {
  std::string text;
  const bool is_list = section == nullptr || key == nullptr;
  if (is_list) {
    for (const ProfileLine& line : profile_lines(section, path)) {
      if (section == nullptr || line.value) text.append(line.key) += '\0';
    }
  } else {
    text = narrow(otherwise);
    text = profile_value(section, key, path).value_or(text.substr(0, text.find_last_not_of(' ') + 1));
  }
  return copy_cut_short(text, is_list, buffer, capacity);
}

template <typename Char>
UINT get_profile_number(const Char* section, const Char* key, UINT otherwise, const Char* path) {
  const std::string text = profile_value(section, key, path).value_or("");
  if (text.empty()) return otherwise;
  return static_cast<UINT>(std::strtoull(text.c_str(), nullptr, text.starts_with("0x") ? 16 : 10));
}

template <typename Char>
DWORD get_profile_section(const Char* section, Char* buffer, DWORD capacity, const Char* path) {
  if (section == nullptr) return failure(ERROR_INVALID_PARAMETER);
  std::string text;
  for (const auto& [key, value] : profile_lines(section, path)) text.append(value ? key + "=" + *value : key) += '\0';
  return copy_cut_short(text, true, buffer, capacity);
}

template <typename Char>
DWORD get_profile_section_names(Char* buffer, DWORD capacity, const Char* path) {
  return get_profile_string<Char>(nullptr, nullptr, nullptr, buffer, capacity, path);
}

}  // namespace

WIN32_EXPORT_A_AND_W(kernel32, GetPrivateProfileString, get_profile_string);
WIN32_EXPORT_A_AND_W(kernel32, GetPrivateProfileInt, get_profile_number);
WIN32_EXPORT_A_AND_W(kernel32, GetPrivateProfileSection, get_profile_section);
WIN32_EXPORT_A_AND_W(kernel32, GetPrivateProfileSectionNames, get_profile_section_names);

}  // namespace dlgraft::win32
