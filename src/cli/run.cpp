#include "api/preload/environment.h"
#include "cli/commands.h"
#include "cli/installed.h"
#include "cli/loading.h"
#include "cli/os/programs.h"
#include "cli/output.h"
#include "cli/report_file.h"
#include "cli/run/reporter.h"
#include "os/system.h"

namespace dlgraft::cli {
namespace {

Result<int> run_with_report(const Arguments& arguments) {
  const ReportStyle style = arguments.has("--json") ? ReportStyle::json : ReportStyle::text;
  DLGRAFT_TRY(add_preload("lib/dlgraft/libdlgraft-report.so"));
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
  return os::replace_process(arguments.values("PROGRAM"));
}

// The program takes this process's place, so its exit status and its signals need no passing on.
Result<int> run_program(const Arguments& arguments) {
  DLGRAFT_TRY(preload_dlgraft(arguments));
  if (arguments.has("--report") || arguments.has("--json")) return run_with_report(arguments);
  DLGRAFT_TRY(os::set_environment_variable(preload::report_variable, nullptr));
  return os::replace_process(arguments.values("PROGRAM"));
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Run a program with its dlopen calls served by dlgraft",
      .description =
          "Runs an unmodified program, and the programs that it starts, with dlgraft in place of the dlopen family. "
          "The exit status is the program's own.\n"
          "The system loader still loads what the program is linked to, and what glibc opens for itself. A static or "
          "set-uid program is not affected.",
      .parameters = {{.name = "PROGRAM",
                      .help = "The program and its arguments",
                      .occurs = Occurs::at_least_once,
                      .completes = Completes::program},
                     {.name = "--report",
                      .value = "FILE",
                      .help = "List each load with its time, then the total beside the program's whole time; in FILE, "
                              "or else on standard error",
                      .completes = Completes::file,
                      .is_value_optional = true},
                     {.name = "--json", .help = "Report with a JSON object on each line"},
                     cache_option(),
                     search_option()},
      .examples = {{"dlgraft run --report -- python3 -c 'import ssl'", "Time each extension that Python loads"},
                   {"dlgraft run --report=loads.txt -- ./app", "See whether loading matters to app"},
                   {"dlgraft run --cache ~/.cache/dlgraft -- python3 app.py", "Make later runs start faster"}},
      .run = run_program,
      .options_end_at_first_operand = true};
}

}  // namespace dlgraft::cli
