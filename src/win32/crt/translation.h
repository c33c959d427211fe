// Text mode: a file's CR LF is a program's LF, Ctrl+Z ends the file, and the program's UTF-16 may be the file's UTF-8.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "win32/kernel32/file_object.h"

namespace dlgraft::win32::crt {

enum class Translation : uint8_t { binary, text, utf16, utf8 };

// The size of the units in which the program reads and writes.
constexpr size_t unit_size(Translation translation) { return translation >= Translation::utf16 ? 2 : 1; }

// What the file gets for `data`, in any mode but binary.
std::string translate_for_writing(Translation translation, std::string_view data);

// Reads a file through a translation, and remembers enough to say where in the file each byte came from.
class TranslatingReader {
 public:
  // Zero at the end. Nothing, with the last error set, on failure.
  std::optional<size_t> read(FileObject& file, Translation translation, std::span<std::byte> buffer);
  // How far the file's position is ahead of a program that has not used the last `unread` bytes that it was given.
  size_t bytes_ahead(Translation translation, size_t unread) const;
  // After a seek.
  void reset() { *this = {}; }

 private:
  std::optional<size_t> read_raw(FileObject& file, std::span<std::byte> buffer);
  bool extend(FileObject& file, size_t count);
  void give_back(FileObject& file, size_t count);
  void complete_last_character(FileObject& file, Translation translation);
  template <typename Unit>
  void complete_line_end(FileObject& file);
  template <typename Unit>
  std::basic_string<Unit> take_lines(FileObject& file);

  std::string last_read_;  // as it is in the file
  std::string lookahead_;  // from a pipe, which cannot seek back
  bool ended_ = false;     // by Ctrl+Z
};

}  // namespace dlgraft::win32::crt
