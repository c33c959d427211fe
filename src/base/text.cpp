#include "base/text.h"

#include <charconv>

namespace dlgraft {
namespace {

template <typename Text, typename T>
void append_number(Text& out, T number, int base) {
  char digits[24];
  out.append(digits, std::to_chars(digits, digits + sizeof digits, number, base).ptr);
}

bool steers_terminal(char32_t c) {
  return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

// The length of the character that starts `text`, or 0 if it must be escaped.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return steers_terminal(lead) ? 0 : 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  char32_t c = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    c = c << 6 | (next & 0x3fU);
  }
  const bool overlong = (length == 3 && c < 0x800) || (length == 4 && c < 0x10000);
  const bool no_character = (c >= 0xd800 && c < 0xe000) || c > 0x10ffff;
  return overlong || no_character || steers_terminal(c) ? 0 : length;
}

template <typename Text>
void append_printable(Text& out, std::string_view text) {
  while (!text.empty()) {
    size_t length = printable_length(text);
    if (length != 0) {
      out += text.substr(0, length);
    } else {
      const auto byte = static_cast<unsigned char>(text[0]);
      out += byte < 0x10 ? "\\x0" : "\\x";
      append_number(out, byte, 16);
      length = 1;
    }
    text.remove_prefix(length);
  }
}

size_t start_of_file_name(std::string_view path) {
  size_t start = path.size();
  while (start > (has_drive(path) ? 2 : 0) && !is_separator(path[start - 1])) --start;
  return start;
}

// The kind that the folder has already.
std::string_view separator_after(std::string_view directory) {
  if (!directory.empty() && is_separator(directory.back())) return "";
  return platform::has_drives && directory.find('\\') != std::string_view::npos ? "\\" : "/";
}

}  // namespace

template <typename Text>
void TextPiece::append_to(Text& out) const {
  switch (kind_) {
    case Kind::text:
      out += text_;
      break;
    case Kind::untrusted:
      append_printable(out, text_);
      break;
    case Kind::hex:
      out += "0x";
      append_number(out, number_, 16);
      break;
    case Kind::number:
      append_number(out, number_, 10);
      break;
    case Kind::signed_number:
      append_number(out, static_cast<int64_t>(number_), 10);
      break;
  }
}

void append_pieces(std::string& out, std::initializer_list<TextPiece> pieces) {
  for (const TextPiece& piece : pieces) piece.append_to(out);
}

void append_pieces(arena::String& out, std::initializer_list<TextPiece> pieces) {
  for (const TextPiece& piece : pieces) piece.append_to(out);
}

std::string printable(std::string_view text) { return concat(Untrusted{text}); }

std::string_view file_name_of(std::string_view path) { return path.substr(start_of_file_name(path)); }

std::string_view directory_of(std::string_view path) {
  const size_t end = start_of_file_name(path);
  if (end == 0) return ".";
  return path.substr(0, end <= (has_drive(path) ? 3 : 1) ? end : end - 1);
}

std::string join_path(std::string_view directory, std::string_view name) {
  return concat(directory, separator_after(directory), name);
}

arena::String arena::join_path(std::string_view directory, std::string_view name) {
  String path;
  path.reserve(directory.size() + 1 + name.size());
  path.append(directory).append(separator_after(directory)).append(name);
  return path;
}

std::string_view take_field(std::string_view& list, std::string_view separators) {
  const size_t end = list.find_first_of(separators);
  const std::string_view field = list.substr(0, end);
  list.remove_prefix(end == std::string_view::npos ? list.size() : end + 1);
  return field;
}

}  // namespace dlgraft
