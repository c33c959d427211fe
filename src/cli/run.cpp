#include "api/preload/environment.h"
#include "cli/commands.h"
#include "cli/installed.h"
#include "cli/loading.h"
#include "cli/os/programs.h"
#include "os/system.h"

namespace dlgraft::cli {
namespace {

// The program takes this process's place, so its exit status and its signals need no passing on.
Result<int> run_program(const Arguments& arguments) {
  DLGRAFT_TRY(preload_dlgraft(arguments));
  const char* style = arguments.has("--json") ? "json" : arguments.has("--report") ? "text" : nullptr;
  DLGRAFT_TRY(os::set_environment_variable(preload::report_variable, style));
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
                     {.name = "--report", .help = "List each load with its time, on standard error"},
                     {.name = "--json", .help = "The same, as a JSON object on each line"},
                     cache_option(),
                     search_option()},
      .examples = {{"dlgraft run --report -- python3 -c 'import ssl'", "Time each extension that Python loads"},
                   {"dlgraft run --cache ~/.cache/dlgraft -- python3 app.py", "Make later runs start faster"}},
      .run = run_program,
      .options_end_at_first_operand = true};
}

}  // namespace dlgraft::cli
