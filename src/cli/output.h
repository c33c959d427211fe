// Text for people. Whatever is given here must be printable already: pass names from a file as Untrusted.
#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace dlgraft::cli {

// To standard output, buffered. If that fails the command ends: quietly for a closed pipe, otherwise with the cause.
void write_output(std::string_view text);
void flush_output();

template <typename... Pieces>
void print(const Pieces&... pieces) {
  write_output(concat(pieces...));
}

// "dlgraft: `message`", to standard error.
void print_error(std::string_view message);

enum class Style : uint8_t { plain, bold, dim, red, green, yellow, cyan };
// Plain unless standard output is a terminal that wants colour.
std::string styled(std::string_view text, Style style);

bool is_output_a_terminal();
// As printable(), but the line breaks stay.
std::string printable_lines(std::string_view text);

// Each line of `text` but the first gets `margin` in front.
std::string indented(std::string_view text, std::string_view margin);
// "1 error", "2 errors"; give `plural` where an s will not do.
std::string counted(uint64_t count, std::string_view noun, std::string_view plural = {});
// "12.5 KiB"
std::string size_text(uint64_t bytes);
// "830 ns", "41.2 us", "3.07 ms"
std::string duration_text(uint64_t nanoseconds);
// Without 0x, and with zeros in front.
std::string hex_digits(uint64_t value, size_t width);
// The fewest digits that read back as the same number.
std::string shortest_text(double value);
std::string shortest_text(float value);

// Columns as wide as their cells need, under a line of titles unless all are empty. The last is never padded.
class Table {
 public:
  enum class Align : bool { left, right };
  struct Column {
    std::string title;
    Align align = Align::left;
  };

  explicit Table(std::vector<Column> columns);
  // Cells may be styled, and missing ones are empty.
  void add(std::vector<std::string> cells);
  void print(std::string_view margin = {}) const;

 private:
  std::vector<Column> columns_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace dlgraft::cli
