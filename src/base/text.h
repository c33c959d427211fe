// Building messages without iostreams or locales, which a quiet guest must not start up.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/arena.h"
#include "traits.h"

namespace dlgraft {

// Prints as 0x1f.
struct Hex {
  uint64_t value;
};

// Text that came from a file or a user: prints through printable().
struct Untrusted {
  std::string_view text;
};

// One argument of concat(). It only refers to its text.
class TextPiece {
 public:
  TextPiece(std::string_view text) : text_(text) {}
  TextPiece(const std::string& text) : text_(text) {}
  TextPiece(const arena::String& text) : text_(text) {}
  TextPiece(const char* text) : text_(text) {}
  TextPiece(Untrusted untrusted) : kind_(Kind::untrusted), text_(untrusted.text) {}
  TextPiece(Hex hex) : kind_(Kind::hex), number_(hex.value) {}
  TextPiece(char) = delete;  // would print as a number
  template <std::integral T>
  TextPiece(T number)
      : kind_(std::is_signed_v<T> ? Kind::signed_number : Kind::number), number_(static_cast<uint64_t>(number)) {}

  template <typename Text>
  void append_to(Text& out) const;

 private:
  enum class Kind : uint8_t { text, untrusted, hex, number, signed_number };
  Kind kind_ = Kind::text;
  std::string_view text_;
  uint64_t number_ = 0;
};

void append_pieces(std::string& out, std::initializer_list<TextPiece> pieces);
void append_pieces(arena::String& out, std::initializer_list<TextPiece> pieces);

template <typename Text, typename... Pieces>
void append(Text& out, const Pieces&... pieces) {
  append_pieces(out, {TextPiece(pieces)...});
}

template <typename... Pieces>
std::string concat(const Pieces&... pieces) {
  std::string out;
  append(out, pieces...);
  return out;
}

// Valid UTF-8 that cannot steer a terminal: control characters, bidirectional overrides and stray bytes become \xNN.
std::string printable(std::string_view text);

inline constexpr std::string_view path_separators = platform::has_drives ? "/\\" : "/";
constexpr bool is_separator(char letter) { return letter == '/' || (platform::has_drives && letter == '\\'); }
// Whether it starts as "C:" does.
constexpr bool has_drive(std::string_view path) { return platform::has_drives && path.size() >= 2 && path[1] == ':'; }
// As opposed to a bare file name.
constexpr bool is_path(std::string_view name) {
  return name.find('/') != name.npos || (platform::has_drives && name.find('\\') != name.npos) || has_drive(name);
}
// Whether it starts at a root.
constexpr bool is_absolute(std::string_view path) {
  if (has_drive(path)) path.remove_prefix(2);
  return !path.empty() && is_separator(path[0]);
}

// "a/b/c" gives "c".
std::string_view file_name_of(std::string_view path);
// "a/b/c" gives "a/b", "/c" gives "/", and "c" gives ".".
std::string_view directory_of(std::string_view path);
std::string join_path(std::string_view directory, std::string_view name);

// Removes from `list` and returns the text up to the first of `separators`.
std::string_view take_field(std::string_view& list, std::string_view separators);

// concat() and join_path() in the arena, for the text that a load itself needs.
namespace arena {
template <typename... Pieces>
String concat(const Pieces&... pieces) {
  String out;
  append(out, pieces...);
  return out;
}
String join_path(std::string_view directory, std::string_view name);
}  // namespace arena

}  // namespace dlgraft
