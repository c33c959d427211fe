#include "api/preload/environment.h"
#include "cli/commands.h"
#include "cli/installed.h"
#include "cli/options.h"
#include "cli/os/programs.h"
#include "cli/output.h"
#include "cli/report_file.h"
#include "cli/run/reporter.h"
#include "cli/run/unserved_program.h"
#include "cli/static_tls.h"
#include "os/system.h"

namespace dlgraft::cli {
namespace {

// `--report FILE PROGRAM` would take the file for the program.
Error cannot_start(const Arguments& arguments, Error error) {
  const bool is_bare_report = arguments.has("--report") && arguments.value("--report").empty();
  if (is_bare_report && arguments.values("PROGRAM").size() > 1)
    error.message += "\n  If that is the file for the report, write --report=FILE.";
  return error;
}

Result<int> run_with_report(const Arguments& arguments, const std::vector<std::string>& environment) {
  const ReportStyle style = arguments.has("--json") ? ReportStyle::json : ReportStyle::text;
  DLGRAFT_TRY(add_preload("libdlgraft-report.so"));
  std::optional<os::File> file;
  if (const std::string path = arguments.value("--report"); !path.empty()) {
    DLGRAFT_TRY_ASSIGN(file, create_report_file(path));
  }
  DLGRAFT_TRY(os::set_environment_variable(preload::report_variable, style == ReportStyle::json ? "json" : "text"));
  DLGRAFT_TRY(os::set_environment_variable(preload::report_file_variable, file ? "1" : nullptr));
  const Result<os::DetachedProcess> reporter = start_reporter(style, file);
  if (!reporter && file) return reporter.error();
  // The lines on standard error need no reporter.
  if (!reporter) print_error(concat("the report will have no total: ", reporter.error().message));
  return cannot_start(arguments, os::replace_process(arguments.values("PROGRAM"), environment));
}

// The program takes this process's place, so its exit status and its signals need no passing on.
Result<int> run_program(const Arguments& arguments) {
  DLGRAFT_TRY(preload_dlgraft(arguments));
  DLGRAFT_TRY_ASSIGN(const std::vector<std::string> environment, ask_for_static_tls(arguments));
  warn_if_unserved(arguments.values("PROGRAM").front());
  if (arguments.has("--report") || arguments.has("--json")) return run_with_report(arguments, environment);
  DLGRAFT_TRY(os::set_environment_variable(preload::report_variable, nullptr));
  return os::replace_process(arguments.values("PROGRAM"), environment);
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Run a program with its dlopen calls served by dlgraft",
      .description =
          "Runs an unmodified program, and the programs that it starts, with dlgraft in place of the dlopen family. "
          "The exit status is the program's own. With --json the report has one object on each line.\n"
          "The system loader still loads what the program is linked to, and what glibc opens for itself. A program "
          "that is static, built for musl or set-uid is not affected; of the first two, a line on standard error says "
          "so.",
      .parameters = with_options(
          option::search | option::provide | option::allow | option::bridge | option::static_tls | option::cache |
              option::memfd | option::json,
          {{.name = "PROGRAM",
            .help = "The program and its arguments",
            .occurs = Occurs::at_least_once,
            .completes = Completes::program},
           {.name = "--report",
            .value = "FILE",
            .help = "List each load with its time, then the total beside the program's whole time; in FILE, "
                    "or else on standard error",
            .completes = Completes::file,
            .is_value_optional = true}}),
      .examples = {{"dlgraft run --report -- python3 -c 'import ssl'", "Time each extension that Python loads"},
                   {"dlgraft run --report=loads.txt -- ./app", "See whether loading matters to app"},
                   {"dlgraft run --cache ~/.cache/dlgraft -- python3 app.py", "Make later runs start faster"}},
      .run = run_program,
      .options_end_at_first_operand = true};
}

}  // namespace dlgraft::cli
