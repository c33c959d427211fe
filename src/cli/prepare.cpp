#include "api/preload/prepare.h"
#include "api/preload/environment.h"
#include "cli/cache.h"
#include "cli/commands.h"
#include "cli/host_program.h"
#include "cli/installed.h"
#include "cli/loading.h"
#include "cli/offline.h"
#include "cli/os/programs.h"
#include "cli/output.h"
#include "os/process.h"
#include "os/system.h"

namespace dlgraft::cli {
namespace {

// Any other trouble with the file is left to the load, which knows the host's search paths.
Result<void> check_is_not_object_code(const std::string& name, const Arguments& arguments) {
  const auto found =
      inspect::open_library(name, {.search_folders = arguments.values("--search"), .files = open_files()});
  if (!found || !link::is_object_code(found->source)) return {};
  return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{name},
              ": an object file or a static archive is linked at each load, and so has no prepared image; "
              "link it with -shared, and prepare that");
}

// As `dlgraft load` would, but without running its code.
Result<void> prepare_here(const std::string& name, Arguments arguments) {
  arguments.add("--no-run", "");
  return preload::prepare_by_loading(name, [&]() -> Result<dlgraft_origin> {
    const Loader loader = Loader::from(arguments);
    DLGRAFT_TRY_ASSIGN(const std::vector<Library> globals, loader.load_globals(arguments));
    DLGRAFT_TRY_ASSIGN(const Library library, loader.load(name));
    return dlgraft_library_origin(library.get());
  });
}

// An image holds for one set of host libraries, so it has to be made inside the host.
Result<bool> prepare_in_host(const std::vector<std::string>& names, const Arguments& arguments) {
  DLGRAFT_TRY_ASSIGN(const std::string program, find_host_program(arguments.value("--host")));
  DLGRAFT_TRY(preload_dlgraft(arguments));
  DLGRAFT_TRY(set_lines_variable(preload::prepare_variable, names));
  DLGRAFT_TRY(set_lines_variable(preload::global_variable, arguments.values("--global")));
  DLGRAFT_TRY(os::set_environment_variable(preload::namespace_variable, arguments.has("--namespace") ? "1" : nullptr));
  DLGRAFT_TRY_ASSIGN(const os::Ended ended, os::run_for_results({program}));
  return ended.status == 0;
}

Result<int> run_prepare(const Arguments& arguments) {
  if (arguments.has("--host") && arguments.has("--memfd")) {
    return bad_usage("--memfd is for DLLs, whose images serve every host; leave --host out");
  }
  std::optional<Error> failure;  // the first
  const auto passes = [&](const Result<void>& step) {
    if (step) return true;
    print_error(step.error().message);
    if (!failure) failure = step.error();
    return false;
  };
  std::vector<std::string> names;
  for (const std::string& name : arguments.values("LIB")) {
    if (passes(check_is_not_object_code(name, arguments))) names.push_back(name);
  }
  if (arguments.has("--need") && !failure)
    print_error("note: --need changes no image; it is for object files and static archives, which have none");
  if (!arguments.has("--host")) {
    for (const std::string& name : names) passes(prepare_here(name, arguments));
  } else if (!names.empty()) {  // with none, the host would go on to its main function
    DLGRAFT_TRY_ASSIGN(const bool is_done, prepare_in_host(names, arguments));
    // The host has printed the cause.
    if (!is_done && !failure)
      failure = fail(DLGRAFT_ERROR_SYSTEM, "it could not prepare every library").about(arguments.value("--host"));
  }
  DLGRAFT_TRY(print_cache(arguments.value("--cache"), arguments.has("--json"), failure));
  return failure ? exit_failure : exit_success;
}

}  // namespace

Command prepare_command() {
  return {.name = "prepare",
          .summary = "Write prepared images ahead of the first load",
          .description =
              "Writes a prepared image of each library with its dependencies, and lists the folder. None of their code "
              "runs.\n"
              "An image holds for one set of host libraries and options. Without --host it is for `dlgraft load`. With "
              "--host it is for that program, whether it links dlgraft or goes through `dlgraft run`; the program is "
              "started, and ended before its main function.\n"
              "A DLL and each DLL that it imports get an image of their own, which serves every host and all options. "
              "A hardened process needs --memfd to write those.\n"
              "An object file or a static archive is linked at each load, and has no image. So --need changes none.",
          .parameters = with_options(option::for_loading & ~option::cache,
                                     {{.name = "LIB",
                                       .help = "An ELF shared library or a DLL: a path with a slash, or a name to seek",
                                       .occurs = Occurs::at_least_once,
                                       .completes = Completes::file},
                                      shared_option(option::cache, Occurs::once)}),
          .examples = {{"dlgraft prepare libLLVM-14.so.1 --cache cache --host ./app", "Spare app its first slow load"}},
          .run = run_prepare,
          .restarts_for_static_tls = true};
}

}  // namespace dlgraft::cli
