#include "api/preload/prepare.h"
#include "api/preload/environment.h"
#include "cli/cache.h"
#include "cli/commands.h"
#include "cli/host_program.h"
#include "cli/installed.h"
#include "cli/loading.h"
#include "cli/os/programs.h"
#include "cli/output.h"
#include "os/process.h"
#include "os/system.h"

namespace dlgraft::cli {
namespace {

// As `dlgraft load` would, but without running its code.
Result<void> prepare_here(const std::string& name, Arguments arguments) {
  arguments.add("--no-run", "");
  return preload::prepare_by_loading(name, [&]() -> Result<dlgraft_origin> {
    DLGRAFT_TRY_ASSIGN(const Library library, Loader::from(arguments).load(name));
    return dlgraft_library_origin(library.get());
  });
}

// An image holds for one set of host libraries, so it has to be made inside the host.
Result<bool> prepare_in_host(const Arguments& arguments) {
  DLGRAFT_TRY_ASSIGN(const std::string program, find_host_program(arguments.value("--host")));
  DLGRAFT_TRY(preload_dlgraft(arguments));
  DLGRAFT_TRY(set_lines_variable(preload::prepare_variable, arguments.values("LIB")));
  DLGRAFT_TRY(os::set_environment_variable(preload::namespace_variable, arguments.has("--namespace") ? "1" : nullptr));
  DLGRAFT_TRY_ASSIGN(const os::Ended ended, os::run_for_results({program}));
  return ended.status == 0;
}

Result<int> run_prepare(const Arguments& arguments) {
  if (arguments.has("--host") && arguments.has("--memfd")) {
    return bad_usage("--memfd is for DLLs, whose images serve every host; leave --host out");
  }
  std::optional<Error> failure;  // the first
  if (arguments.has("--host")) {
    DLGRAFT_TRY_ASSIGN(const bool is_done, prepare_in_host(arguments));
    // The host has printed the cause.
    if (!is_done)
      failure = fail(DLGRAFT_ERROR_SYSTEM, "it could not prepare every library").about(arguments.value("--host"));
  } else {
    for (const std::string& name : arguments.values("LIB")) {
      if (const auto prepared = prepare_here(name, arguments); !prepared) {
        print_error(prepared.error().message);
        if (!failure) failure = prepared.error();
      }
    }
  }
  DLGRAFT_TRY(print_cache(arguments.value("--cache"), arguments.has("--json"), failure));
  return failure ? exit_failure : exit_success;
}

}  // namespace

Command prepare_command() {
  Parameter cache = cache_option();
  cache.occurs = Occurs::once;
  return {.name = "prepare",
          .summary = "Write prepared images ahead of the first load",
          .description =
              "Writes a prepared image of each library with its dependencies, and lists the folder. None of their code "
              "runs.\n"
              "An image holds for one set of host libraries and options. Without --host it is for `dlgraft load`. With "
              "--host it is for that program, whether it links dlgraft or goes through `dlgraft run`; the program is "
              "started, and ended before its main function.\n"
              "A DLL and each DLL that it imports get an image of their own, which serves every host and all options. "
              "A hardened process needs --memfd to write those.",
          .parameters = {{.name = "LIB",
                          .help = "A library's path or name",
                          .occurs = Occurs::at_least_once,
                          .completes = Completes::file},
                         cache,
                         {.name = "--host",
                          .value = "PROGRAM",
                          .help = "The program that will load them",
                          .completes = Completes::program},
                         namespace_option("That program loads them into a new namespace"),
                         search_option(),
                         bridge_option(),
                         memfd_option(),
                         json_option()},
          .examples = {{"dlgraft prepare libLLVM-14.so.1 --cache cache --host ./app", "Spare app its first slow load"}},
          .run = run_prepare};
}

}  // namespace dlgraft::cli
