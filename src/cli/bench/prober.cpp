#include "cli/bench/prober.h"

#include <charconv>
#include <span>
#include <unordered_set>

#include "cli/hosted_environment.h"
#include "cli/os/programs.h"
#include "cli/output.h"
#include "os/process.h"

namespace dlgraft::cli {
namespace {

double take_number(std::string_view& record) {
  const std::string_view word = take_field(record, " ");
  int64_t number = 0;
  std::from_chars(word.data(), word.data() + word.size(), number);
  return static_cast<double>(number);
}

ProbeRun parse_run(const os::Ended& ended) {
  ProbeRun run;
  std::unordered_set<std::string_view> seen;
  for (std::string_view records = ended.output; !records.empty();) {
    std::string_view record = take_field(records, std::string_view("\0", 1));
    const std::string_view kind = take_field(record, " ");
    if (kind == "error") {
      run.problem = {Obstacle::refused, printable_lines(record)};
      return run;
    }
    if (kind == "load") {
      for (double* field : {&run.load_ns, &run.first_call_ns, &run.page_faults, &run.dirty_bytes}) {
        *field = take_number(record);
      }
      if (const auto origin = static_cast<int>(take_number(record))) run.origin = static_cast<dlgraft_origin>(origin);
      continue;
    }
    PhaseTimes phases_ns{};
    for (double& phase : phases_ns) phase = take_number(record);
    if (seen.insert(record).second && kind == "library") run.libraries.push_back({std::string(record), phases_ns});
  }
  if (ended.is_timed_out) {
    run.problem = {Obstacle::hung, "the process that loaded it did not end in time"};
  } else if (ended.status != 0 || run.load_ns <= 0) {
    run.problem = {Obstacle::ended, concat("the process that loaded it ended with status ", ended.status)};
  }
  return run;
}

// glibc has no other way to be told of folders, so both loaders are told in this one.
std::string library_path_with(const std::vector<std::string>& search_folders) {
  std::string folders;
  for (const std::string& folder : search_folders) append(folders, folder, ":");
  folders += os::environment_variable("LD_LIBRARY_PATH");
  return folders.substr(0, folders.size() - folders.ends_with(':'));
}

}  // namespace

Result<ProbeRun> run_probe(const Subject& subject, const MeasureSettings& settings, Contender loader, Detail detail,
                           const std::string& cache) {
  std::vector<std::string> command{settings.probe,
                                   std::string(name_of(loader)),
                                   subject.libraries.front(),
                                   detail == Detail::detailed ? "1" : "0",
                                   settings.function,
                                   loader == Contender::prepared ? cache : ""};
  for (const std::string& name : std::span(subject.libraries).subspan(1)) command.insert(command.end(), {"also", name});
  for (const std::string& name : settings.global_libraries) command.insert(command.end(), {"global", name});
  if (settings.has_namespace) command.insert(command.end(), {"namespace", "new"});
  command.insert(command.end(), settings.load_options.begin(), settings.load_options.end());
  os::Launch launch{.environment = settings.environment,
                    .time_limit = settings.time_limit,
                    .discards_errors = settings.discards_errors};
  std::string preloads = settings.shared_library;
  if (!settings.host.empty()) {
    preloads = concat(settings.probe, ":", preloads);
    for (std::string& word : hosted_environment(std::span(command).subspan(1)))
      launch.environment.push_back(std::move(word));
    command = {settings.host};
  }
  launch.environment.push_back(
      concat("LD_PRELOAD=", preloads, settings.last_preload.empty() ? "" : ":", settings.last_preload));
  if (!settings.search_folders.empty())
    launch.environment.push_back(concat("LD_LIBRARY_PATH=", library_path_with(settings.search_folders)));
  DLGRAFT_TRY_ASSIGN(const os::Ended ended, os::run_for_results(command, launch));
  return parse_run(ended);
}

}  // namespace dlgraft::cli
