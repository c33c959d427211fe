#include "api/preload/environment.h"
#include "cli/commands.h"
#include "cli/installed.h"
#include "cli/loading.h"
#include "cli/os/programs.h"
#include "cli/output.h"
#include "cli/report_file.h"
#include "cli/run/reporter.h"
#include "cli/run/unserved_program.h"
#include "os/system.h"
#include "platform/spare_tls.h"

namespace dlgraft::cli {
namespace {

// Gives the changes to the program's environment.
Result<std::vector<std::string>> ask_for_static_tls(const Arguments& arguments) {
  if (!arguments.has("--static-tls")) return std::vector<std::string>();
  DLGRAFT_TRY_ASSIGN(const uint64_t bytes, arguments.number("--static-tls", 0));
  if (bytes > platform::most_spare_tls) return bad_usage("--static-tls takes ", platform::most_spare_tls, " at most");
  DLGRAFT_TRY(add_preload("libdlgraft-tls-alignment.so"));
  return std::vector{platform::spare_tls_setting(bytes)};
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
  return os::replace_process(arguments.values("PROGRAM"), environment);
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
          "The exit status is the program's own.\n"
          "The system loader still loads what the program is linked to, and what glibc opens for itself. A program "
          "that is static, built for musl or set-uid is not affected; of the first two, a line on standard error says "
          "so.",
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
                     search_option(),
                     {.name = "--static-tls",
                      .value = "BYTES",
                      .help =
                          "Keep this much more room in every thread for libraries' initial-exec TLS; 64 MiB at most"},
                     bridge_option(),
                     memfd_option()},
      .examples = {{"dlgraft run --report -- python3 -c 'import ssl'", "Time each extension that Python loads"},
                   {"dlgraft run --report=loads.txt -- ./app", "See whether loading matters to app"},
                   {"dlgraft run --cache ~/.cache/dlgraft -- python3 app.py", "Make later runs start faster"}},
      .run = run_program,
      .options_end_at_first_operand = true};
}

}  // namespace dlgraft::cli
