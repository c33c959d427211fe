#include "cli/run/reporter.h"

#include <algorithm>
#include <cstdio>
#include <map>

#include "api/preload/environment.h"
#include "api/preload/note.h"
#include "cli/json.h"
#include "cli/output.h"
#include "os/descriptor.h"
#include "os/process.h"
#include "os/system.h"

namespace dlgraft::cli {
namespace {

using preload::Note;

struct Interval {
  uint64_t start_ns;
  uint64_t end_ns;

  bool operator<(const Interval& other) const {
    return std::pair(start_ns, end_ns) < std::pair(other.start_ns, other.end_ns);
  }
};

// Loads overlap where an initialiser makes one, and across threads and processes. No moment counts twice.
uint64_t covered_ns(std::vector<Interval> loads) {
  std::sort(loads.begin(), loads.end());
  uint64_t covered = 0;
  uint64_t reached = 0;
  for (const Interval& load : loads) {
    if (load.end_ns <= reached) continue;
    covered += load.end_ns - std::max(load.start_ns, reached);
    reached = load.end_ns;
  }
  return covered;
}

class Reporter {
 public:
  Reporter(ReportStyle style, const os::File& output)
      : style_(style), output_(output), program_id_(os::process_id()), start_ns_(os::monotonic_ns()) {}

  // The notes that were sent before the program's end still count, but a child that lives on cannot put off the total.
  void run(const os::File& notes, const os::File& program) {
    while (os::wait_for_input(notes, program) && take_note(notes)) continue;
    const uint64_t program_ns = os::monotonic_ns() - start_ns_;
    const auto waiting = os::peek_pipe(notes, {});
    for (size_t count = waiting ? waiting->available / sizeof(Note) : 0; count > 0; --count) take_note(notes);
    write(style_ == ReportStyle::json ? total_as_json(program_ns) : total_as_text(program_ns));
  }

 private:
  // False at the program's end.
  bool take_note(const os::File& notes) {
    Note note;
    const auto size = os::read_some(notes, std::as_writable_bytes(std::span(&note, 1)), std::nullopt);
    if (!size || *size != sizeof note || note.kind == Note::Kind::end_of_program) return false;
    const Interval load{note.start_ns, note.end_ns};
    std::string& line = unfinished_lines_[load];
    line.append(note.text, std::min<size_t>(note.text_size, sizeof note.text));
    if (note.kind == Note::Kind::load) {
      write(line);
      unfinished_lines_.erase(load);
      loads_.push_back(load);
    }
    return true;
  }

  std::string total_as_text(uint64_t program_ns) const {
    const uint64_t load_ns = covered_ns(loads_);
    const uint64_t per_mille = (load_ns * 1000 + program_ns / 2) / program_ns;
    return concat("dlgraft[", program_id_, "]: total: ", duration_text(load_ns), " in ", counted(loads_.size(), "load"),
                  ", ", per_mille / 10, ".", per_mille % 10, "% of the program's ", duration_text(program_ns), "\n");
  }

  // It has the fields of a load too, with values that change no sum over the lines.
  std::string total_as_json(uint64_t program_ns) const {
    std::string line;
    JsonWriter json(line);
    json.object([&] {
      json.field("pid", program_id_);
      json.field("name", "");
      json.field("path", nullptr);
      json.field("total_ns", 0);
      json.field("libraries_mapped", 0);
      json.field("prepared", false);
      json.field("problem", nullptr);
      json.field("kind", "total");
      json.field("loads", loads_.size());
      json.field("load_ns", covered_ns(loads_));
      json.field("program_ns", program_ns);
    });
    return line += '\n';
  }

  void write(std::string_view line) {
    const auto written = output_.write_all(std::as_bytes(std::span(line)));
    if (!written && !std::exchange(has_failed_, true)) print_error(concat("the report: ", written.error().message));
  }

  ReportStyle style_;
  const os::File& output_;
  uint32_t program_id_;
  uint64_t start_ns_;
  std::vector<Interval> loads_;
  std::map<Interval, std::string> unfinished_lines_;
  bool has_failed_ = false;
};

}  // namespace

Result<os::DetachedProcess> start_reporter(ReportStyle style, const std::optional<os::File>& file) {
  const os::File errors = os::File::borrow(fileno(stderr));
  const os::File& output = file ? *file : errors;
  DLGRAFT_TRY_ASSIGN(const os::File program, os::open_this_process());
  // The reporter keeps the end to write too, or the pipe would end between two loads.
  DLGRAFT_TRY_ASSIGN(const auto notes, os::open_pipe());
  DLGRAFT_TRY_ASSIGN(const os::FileInfo pipe, notes[1].info());
  Reporter reporter(style, output);
  DLGRAFT_TRY_ASSIGN(os::DetachedProcess process,
                     os::DetachedProcess::start({&errors, &output, &program, &notes[0], &notes[1]},
                                                [&] { reporter.run(notes[0], program); }));
  const std::string path = concat("/proc/", process.id(), "/fd/", notes[1].descriptor());
  DLGRAFT_TRY(os::set_environment_variable(preload::notes_variable, path.c_str()));
  DLGRAFT_TRY(os::set_environment_variable(preload::notes_inode_variable, concat(pipe.id.inode).c_str()));
  DLGRAFT_TRY(os::set_environment_variable(preload::program_variable, concat(os::process_id()).c_str()));
  return process;
}

}  // namespace dlgraft::cli
