#include "cli/bench/report.h"
#include "cli/bench/subjects.h"
#include "cli/commands.h"
#include "cli/host_program.h"
#include "cli/installed.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/report_file.h"
#include "cli/static_tls.h"
#include "os/descriptor.h"
#include "os/process.h"
#include "platform/spare_tls.h"

namespace dlgraft::cli {
namespace {

constexpr uint64_t most_runs = 100'000;

// On a terminal each line replaces the last. Elsewhere there is one for each library.
Measurement measure_with_progress(const Subject& subject, const MeasureSettings& settings) {
  const bool is_terminal = os::terminal_of(os::File::borrow(fileno(stderr))).has_value();
  if (!is_terminal) os::write_to_stderr(concat("Measuring ", Untrusted{subject.title}, "\n"));
  auto measurement = measure_first_load(subject, settings, [&](uint64_t rounds_done) {
    if (is_terminal) {
      os::write_to_stderr(
          concat("\rMeasuring ", Untrusted{file_name_of(subject.title)}, ": ", rounds_done + 1, " of ", settings.runs));
    }
    return true;
  });
  if (is_terminal) os::write_to_stderr("\r\033[K");
  if (measurement && !measurement->problem_of(Contender::dlgraft)) return std::move(*measurement);
  // What stops dlgraft stops the whole measurement.
  Measurement failed{subject};
  failed.problems.fill(measurement ? measurement->problem_of(Contender::dlgraft)
                                   : Problem{Obstacle::refused, measurement.error().message});
  return failed;
}

Result<MeasureSettings> measure_settings(const Arguments& arguments) {
  MeasureSettings settings;
  DLGRAFT_TRY_ASSIGN(settings.runs, arguments.number("--runs", settings.runs));
  if (settings.runs == 0 || settings.runs > most_runs) return bad_usage("--runs takes 1 to ", most_runs);
  if (arguments.has("--host")) {
    DLGRAFT_TRY_ASSIGN(settings.host, find_host_program(arguments.value("--host")));
    DLGRAFT_TRY_ASSIGN(settings.probe, preloadable_file("lib/dlgraft/libdlgraft-probe.so"));
  } else {
    DLGRAFT_TRY_ASSIGN(settings.probe, installed_file("libexec/dlgraft-probe"));
  }
  DLGRAFT_TRY_ASSIGN(settings.shared_library, preloadable_file("lib/libdlgraft.so"));
  settings.is_cold = arguments.has("--cold");
  settings.function = arguments.value("--call");
  settings.search_folders = arguments.values("--search");
  settings.global_libraries = arguments.values("--global");
  settings.has_namespace = arguments.has("--namespace");
  settings.cache = arguments.value("--cache");
  for (const std::string_view name : {"--provide", "--need", "--allow", "--bridge", "--memfd", "--log-missing"}) {
    for (const std::string& value : arguments.values(name))
      settings.load_options.insert(settings.load_options.end(), {std::string(name.substr(2)), value});
  }
  if (arguments.has("--static-tls")) {
    DLGRAFT_TRY_ASSIGN(const uint64_t bytes, static_tls_of(arguments));
    settings.environment = {platform::spare_tls_setting(bytes)};
    DLGRAFT_TRY_ASSIGN(settings.last_preload, glibc_only_preload(tls_alignment_library));
  }
  return settings;
}

Result<int> run_bench(const Arguments& arguments) {
  DLGRAFT_TRY_ASSIGN(const MeasureSettings settings, measure_settings(arguments));
  std::vector<Subject> subjects;
  for (const std::string& operand : arguments.values("LIB")) subjects.push_back(subject_named(operand));
  if (arguments.has("--together")) subjects = {joined_subject(subjects)};
  size_t failures = 0;
  std::vector<Measurement> measurements;
  for (const Subject& subject : subjects) {
    const Measurement& measurement = measurements.emplace_back(measure_with_progress(subject, settings));
    if (const auto& problem = measurement.problem_of(Contender::dlgraft)) {
      print_error(problem->message);
      ++failures;
    } else if (!arguments.has("--json")) {
      print(measurements.size() == failures + 1 ? "" : "\n");
      print_measurement(measurement, settings);
      flush_output();
    }
  }
  if (arguments.has("--trace")) DLGRAFT_TRY(write_report_file(arguments.value("--trace"), trace_of(measurements)));
  if (arguments.has("--json")) print_measurements_as_json(measurements, settings, failures == 0);
  return failures == 0 ? exit_success : exit_failure;
}

}  // namespace

Command bench_command() {
  return {
      .name = "bench",
      .summary = "Time the first load of libraries, beside glibc's dlopen",
      .description =
          "Loads each library in fresh processes, in turn with glibc, with dlgraft, and with dlgraft from a prepared "
          "image. The time runs from before the first call until the initialisers have run. The libraries of --global "
          "are not timed. With --namespace, glibc loads with dlmopen. The images go into a temporary folder, unless "
          "--cache names one.\n"
          "--provide, --need, --allow, --bridge, --memfd and --log-missing hold for dlgraft alone. Where glibc cannot "
          "load a library, the report says why.\n"
          "Phases and memory are measured in further runs, so that they do not disturb the totals.",
      .parameters =
          with_options(option::for_loading | option::log_missing,
                       {{.name = "LIB",
                         .help = "A library's path or name, or a folder, whose libraries are loaded in one process",
                         .occurs = Occurs::at_least_once,
                         .completes = Completes::file},
                        {.name = "--together", .help = "Load all of them in one process, as one measurement"},
                        {.name = "--runs", .value = "N", .help = "How many times each loader is timed (25)"},
                        {.name = "--cold", .help = "Drop the files from the page cache before each run"},
                        {.name = "--call",
                         .value = "SYMBOL",
                         .help = "Also time up to the first call of this function, which takes no arguments"},
                        {.name = "--trace",
                         .value = "FILE",
                         .help = "Write the phases as a trace for Perfetto",
                         .completes = Completes::file}}),
      .examples = {{"dlgraft bench libcurl.so.4", "See where the time goes in loading libcurl"},
                   {"dlgraft bench ./plugins --host ./app", "Time all of app's plugins, inside app"},
                   {"dlgraft bench ./plugin.so --cold --trace load.json", "Time a load from disk, with a trace"}},
      .run = run_bench};
}

}  // namespace dlgraft::cli
