#include "api/preload/report.h"

#include <charconv>

#include "api/preload/environment.h"
#include "api/preload/note.h"
#include "loader/dl/dl.h"
#include "os/descriptor.h"
#include "os/process.h"

namespace dlgraft::preload {
namespace {

constexpr int standard_error = 2;

// Copied at the start, since the program may change its environment.
struct ReportSettings {
  bool is_json = false;
  // The file that was standard error then, if the lines go there.
  std::optional<os::FileId> errors;
  char notes_path[longest_notes_path + 1] = {};
  uint64_t notes_inode = 0;
};
constinit ReportSettings report_settings;

std::string quoted(std::string_view text) {
  std::string json = "\"";
  for (const char letter : printable(text)) (letter == '"' || letter == '\\' ? json += '\\' : json) += letter;
  return json += '"';
}

// A message's further lines are indented, and hold the items of a list or a further sentence.
std::string on_one_line(std::string_view message) {
  std::string line(take_field(message, "\n"));
  for (bool starts_list = line.ends_with(" in"); !message.empty(); starts_list = false) {
    std::string_view next = take_field(message, "\n");
    next.remove_prefix(std::min(next.find_first_not_of(' '), next.size()));
    append(line, starts_list || line.ends_with(':') || line.ends_with('.') ? " " : "; ", next);
  }
  return line;
}

std::string json_line(const loader::dl::Opening& opening) {
  const std::string cause = on_one_line(opening.error);
  return concat("{\"pid\":", os::process_id(), ",\"name\":", quoted(opening.name),
                ",\"path\":", opening.library ? quoted(opening.library->path()) : "null",
                ",\"total_ns\":", opening.nanoseconds, ",\"libraries_mapped\":", opening.libraries_mapped,
                ",\"prepared\":", opening.is_prepared() ? "true" : "false",
                ",\"problem\":", cause.empty() ? "null" : quoted(cause), ",\"kind\":\"load\"}\n");
}

std::string text_line(const loader::dl::Opening& opening) {
  const std::string_view path = opening.library != nullptr ? std::string_view(opening.library->path()) : "";
  const uint64_t microseconds = (opening.nanoseconds + 500) / 1000;
  std::string time = concat(microseconds / 1000, ".", concat(1000 + microseconds % 1000).substr(1), " ms");
  time.insert(0, 11 - std::min<size_t>(time.size(), 11), ' ');
  std::string outcome = opening.library != nullptr ? "already loaded" : "not loaded";
  if (opening.libraries_mapped != 0)
    outcome = concat(opening.libraries_mapped, " mapped", opening.is_prepared() ? ", prepared" : "");
  if (!opening.error.empty()) outcome = concat("failed: ", on_one_line(opening.error));
  return concat("dlgraft[", os::process_id(), "]: ", time, "  ", Untrusted{path.empty() ? opening.name : path}, " (",
                outcome, ")\n");
}

std::optional<os::FileId> file_of_standard_error() {
  const auto info = os::File::borrow(standard_error).info();
  return info ? std::optional(info->id) : std::nullopt;
}

// A child may outlive the reporter, whose process id another process may then get.
void tell_reporter(uint64_t start_ns, uint64_t end_ns, std::string_view line) {
  const auto info = os::file_info(report_settings.notes_path);
  if (!info || info->id.inode != report_settings.notes_inode) return;
  const auto pipe = os::open_file(report_settings.notes_path, {.write = true});
  if (!pipe) return;
  Note note{start_ns, end_ns};
  do {
    note.text_size = static_cast<uint8_t>(line.copy(note.text, sizeof note.text));
    line.remove_prefix(note.text_size);
    note.kind = line.empty() ? Note::Kind::load : Note::Kind::part_of_line;
  } while (os::write_to_pipe(*pipe, std::as_bytes(std::span(&note, 1))) && !line.empty());
}

// A line that the process writes itself keeps its place among the program's own. But once the program has closed or
// replaced its standard error, that descriptor may be one of its files.
void report(const loader::dl::Opening& opening) {
  const std::string line = report_settings.is_json ? json_line(opening) : text_line(opening);
  const bool writes_itself = report_settings.errors && report_settings.errors == file_of_standard_error();
  if (writes_itself) os::write_to_stderr(line);
  tell_reporter(opening.start_ns, opening.start_ns + opening.nanoseconds, writes_itself ? std::string_view() : line);
}

}  // namespace

void start_report(std::string_view style) {
  report_settings.is_json = style == "json";
  if (os::environment_variable(report_file_variable).empty()) report_settings.errors = file_of_standard_error();
  os::environment_variable(notes_variable).copy(report_settings.notes_path, longest_notes_path);
  const std::string_view inode = os::environment_variable(notes_inode_variable);
  std::from_chars(inode.data(), inode.data() + inode.size(), report_settings.notes_inode);
  loader::dl::set_open_observer(report);
}

}  // namespace dlgraft::preload
