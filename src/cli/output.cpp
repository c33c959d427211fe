#include "cli/output.h"

// Debian's libfmt is a shared library that would bring libstdc++ into the process.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "cli/command.h"
#include "os/descriptor.h"
#include "os/error.h"
#include "os/process.h"
#include "os/system.h"

namespace dlgraft::cli {
namespace {

// One very long cell must not push every other row aside.
constexpr size_t widest_column = 60;

[[noreturn]] void end_for_lost_output() {
  // As a shell would report the signal, which whoever started this process had chosen to ignore.
  if (errno == EPIPE) os::end_process_at_once(128 + SIGPIPE);
  os::write_to_stderr(concat("dlgraft: ", os::system_error(errno, "cannot write the output").message, "\n"));
  os::end_process_at_once(exit_failure);
}

bool is_terminal(FILE* stream) { return os::terminal_of(os::File::borrow(fileno(stream))).has_value(); }

bool wants_colour(FILE* stream) {
  return is_terminal(stream) && os::environment_variable("NO_COLOR").empty() &&
         os::environment_variable("TERM") != "dumb";
}

std::string with_escapes(std::string_view text, Style style) {
  constexpr int codes[] = {0, 1, 2, 31, 32, 33, 36};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<size_t>(style)], text);
}

size_t width_of(std::string_view text) {
  size_t width = 0;
  bool in_escape = false;
  for (const char letter : text) {
    in_escape = in_escape || letter == '\x1b';
    width += !in_escape && (letter & 0xc0) != 0x80;
    in_escape = in_escape && letter != 'm';
  }
  return width;
}

// Three digits, in the largest unit that leaves one before the point.
std::string scaled(uint64_t amount, double step, std::initializer_list<std::string_view> units) {
  auto value = static_cast<double>(amount);
  const auto* unit = units.begin();
  for (; value >= step && unit + 1 != units.end(); ++unit) value /= step;
  const int decimals = unit == units.begin() || value >= 100 ? 0 : value >= 10 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, *unit);
}

}  // namespace

void write_output(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) end_for_lost_output();
}

void flush_output() {
  if (std::fflush(stdout) != 0) end_for_lost_output();
}

void print_error(std::string_view message) {
  flush_output();
  constexpr std::string_view name = "dlgraft:";
  os::write_to_stderr(concat(wants_colour(stderr) ? with_escapes(name, Style::red) : name, " ", message, "\n"));
}

std::string styled(std::string_view text, Style style) {
  static const bool has_colour = wants_colour(stdout);
  return has_colour && style != Style::plain && !text.empty() ? with_escapes(text, style) : std::string(text);
}

bool is_output_a_terminal() { return is_terminal(stdout); }

std::string printable_lines(std::string_view text) {
  std::string out = printable(take_field(text, "\n"));
  while (!text.empty()) append(out, "\n", Untrusted{take_field(text, "\n")});
  return out;
}

std::string indented(std::string_view text, std::string_view margin) {
  std::string out(take_field(text, "\n"));
  while (!text.empty()) append(out, "\n", margin, take_field(text, "\n"));
  return out;
}

std::string counted(uint64_t count, std::string_view noun, std::string_view plural) {
  if (count != 1 && !plural.empty()) return concat(count, " ", plural);
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

std::string size_text(uint64_t bytes) { return scaled(bytes, 1024, {"B", "KiB", "MiB", "GiB"}); }
std::string duration_text(uint64_t nanoseconds) { return scaled(nanoseconds, 1000, {"ns", "us", "ms", "s"}); }
std::string hex_digits(uint64_t value, size_t width) { return fmt::format("{:0{}x}", value, width); }
std::string shortest_text(double value) { return fmt::format("{}", value); }
std::string shortest_text(float value) { return fmt::format("{}", value); }

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), widths_(columns_.size()) {
  std::vector<std::string> titles;
  bool has_titles = false;
  for (const Column& column : columns_) {
    titles.push_back(styled(column.title, Style::bold));
    has_titles = has_titles || !column.title.empty();
  }
  if (has_titles) add(std::move(titles));
}

void Table::add(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (size_t column = 0; column < cells.size(); ++column) {
    if (const size_t width = width_of(cells[column]); width <= widest_column) {
      widths_[column] = std::max(widths_[column], width);
    }
  }
  rows_.push_back(std::move(cells));
}

void Table::print(std::string_view margin) const {
  std::string line;
  for (const std::vector<std::string>& cells : rows_) {
    line = margin;
    size_t blanks = 0;  // owed to the next cell that has text
    for (size_t column = 0; column < cells.size(); ++column) {
      const size_t padding = widths_[column] - std::min(widths_[column], width_of(cells[column]));
      const bool pads_first = columns_[column].align == Align::right;
      if (pads_first) blanks += padding;
      if (!cells[column].empty()) line.append(std::exchange(blanks, 0), ' ').append(cells[column]);
      blanks += (pads_first ? 0 : padding) + 2;
    }
    write_output(line += '\n');
  }
}

}  // namespace dlgraft::cli
