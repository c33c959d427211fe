#include "cli/bench/measure.h"

#include <dlgraft/dlgraft.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <numeric>

#include "base/lifetime.h"
#include "cli/os/programs.h"
#include "cli/output.h"
#include "os/file_system.h"
#include "os/process.h"

namespace dlgraft::cli {
namespace {

constexpr uint64_t runs_for_each_detailed_one = 3;

// What one probe reported.
struct Run {
  double load_ns = 0;
  double first_call_ns = 0;
  double page_faults = 0;
  double dirty_bytes = 0;
  int origin = 0;
  std::vector<LibraryCost> libraries;
};

double take_number(std::string_view& record) {
  const std::string_view word = take_field(record, " ");
  int64_t number = 0;
  std::from_chars(word.data(), word.data() + word.size(), number);
  return static_cast<double>(number);
}

Result<Run> parse_run(const os::Ended& ended) {
  Run run;
  for (std::string_view records = ended.output; !records.empty();) {
    std::string_view record = take_field(records, std::string_view("\0", 1));
    const std::string_view kind = take_field(record, " ");
    if (kind == "error") return Error{DLGRAFT_ERROR_SYSTEM, printable_lines(record)};
    if (kind == "load") {
      for (double* field : {&run.load_ns, &run.first_call_ns, &run.page_faults, &run.dirty_bytes}) {
        *field = take_number(record);
      }
      run.origin = static_cast<int>(take_number(record));
    } else {
      LibraryCost& library = run.libraries.emplace_back();
      for (double& phase : library.phases_ns) phase = take_number(record);
      library.path = record;
    }
  }
  if (ended.status == 0 && run.load_ns > 0) return run;
  return fail(DLGRAFT_ERROR_SYSTEM, "the process that loaded it ended with status ", ended.status);
}

template <typename Field>
Spread spread_of(const std::vector<Run>& runs, const Field& field) {
  std::vector<double> samples;
  samples.reserve(runs.size());
  for (const Run& run : runs) samples.push_back(std::invoke(field, run));
  return Spread::of(std::move(samples));
}

LoadCost summarize(const std::vector<Run>& timed, const std::vector<Run>& detailed) {
  LoadCost cost{spread_of(timed, &Run::load_ns), spread_of(timed, &Run::first_call_ns).median,
                spread_of(timed, &Run::page_faults).median, spread_of(detailed, &Run::dirty_bytes).median,
                detailed.front().libraries};
  for (size_t index = 0; index < cost.libraries.size(); ++index) {
    for (size_t phase = 0; phase < phase_names.size(); ++phase) {
      const auto time = [&](const Run& run) {
        return index < run.libraries.size() ? run.libraries[index].phases_ns[phase] : 0;
      };
      cost.libraries[index].phases_ns[phase] = spread_of(detailed, time).median;
    }
  }
  return cost;
}

class Measurer {
 public:
  Measurer(const std::string& library, const MeasureSettings& settings, std::string cache)
      : library_(library), settings_(settings), cache_(std::move(cache)) {}

  // One run of each, which also warms the page cache and writes the prepared image.
  Result<void> try_loaders(Measurement& measurement) {
    DLGRAFT_TRY_ASSIGN(const Run plain, probe(Contender::dlgraft, true));
    if (plain.origin == DLGRAFT_ORIGIN_HOST) {
      return fail(DLGRAFT_ERROR_UNSUPPORTED, Untrusted{library_}, ": the measuring program is itself linked to it");
    }
    for (const LibraryCost& library : plain.libraries) files_.push_back(library.path);
    if (const auto run = probe(Contender::glibc, false); !run)
      problem_of(measurement, Contender::glibc) = run.error().message;
    DLGRAFT_TRY(probe(Contender::prepared, false));
    DLGRAFT_TRY_ASSIGN(const Run prepared, probe(Contender::prepared, false));
    if (prepared.origin != DLGRAFT_ORIGIN_PREPARED)
      problem_of(measurement, Contender::prepared) = "it cannot be prepared";
    for (std::string& image : images()) files_.push_back(std::move(image));
    return {};
  }

  Result<Run> probe(Contender loader, bool is_detailed) const {
    for (const std::string& file : files_) {
      if (settings_.is_cold) os::drop_from_page_cache(file.c_str());
    }
    std::vector<std::string> command{settings_.probe,    std::string(name_of(loader)),
                                     library_,           is_detailed ? "1" : "0",
                                     settings_.function, loader == Contender::prepared ? cache_ : ""};
    std::vector<std::string> environment{concat("LD_PRELOAD=", settings_.shared_library)};
    // glibc has no other way to be told, so both are told in this one.
    std::string folders;
    for (const std::string& folder : settings_.search_folders) append(folders, folder, ":");
    if (!folders.empty()) {
      folders += os::environment_variable("LD_LIBRARY_PATH");
      environment.push_back(concat("LD_LIBRARY_PATH=", folders.substr(0, folders.size() - folders.ends_with(':'))));
    }
    DLGRAFT_TRY_ASSIGN(const os::Ended ended, os::run_for_results(command, environment));
    return parse_run(ended);
  }

  std::vector<std::string> images() const {
    auto names = os::list_directory(cache_.c_str());
    if (!names) return {};
    for (std::string& name : *names) name = join_path(cache_, name);
    return std::move(*names);
  }

  static std::string& problem_of(Measurement& measurement, Contender loader) {
    return measurement.problems[static_cast<size_t>(loader)];
  }

 private:
  const std::string& library_;
  const MeasureSettings& settings_;
  std::string cache_;
  std::vector<std::string> files_;
};

}  // namespace

std::string_view name_of(Contender loader) {
  constexpr std::string_view names[] = {"glibc", "dlgraft", "prepared"};
  return names[static_cast<size_t>(loader)];
}

Spread Spread::of(std::vector<double> samples) {
  std::ranges::sort(samples);
  const size_t last = samples.size() - 1;
  return {(samples[last / 2] + samples[samples.size() / 2]) / 2, samples[last / 4], samples[last - last / 4]};
}

double LibraryCost::total_ns() const { return std::accumulate(phases_ns.begin(), phases_ns.end(), 0.0); }

PhaseTimes LoadCost::phases_ns() const {
  PhaseTimes sums{};
  for (const LibraryCost& library : libraries)
    std::ranges::transform(sums, library.phases_ns, sums.begin(), std::plus());
  return sums;
}

std::optional<double> Measurement::speedup(Contender loader) const {
  const auto &baseline = (*this)[Contender::glibc], &cost = (*this)[loader];
  return baseline && cost ? std::optional(baseline->load_ns.median / cost->load_ns.median) : std::nullopt;
}

Result<Measurement> measure_first_load(const std::string& library, const MeasureSettings& settings,
                                       FunctionRef<void(uint64_t)> progress) {
  DLGRAFT_TRY_ASSIGN(const std::string cache, os::make_temporary_directory());
  Measurer measurer(library, settings, cache);
  const ScopeExit remove_cache([&] {
    for (const std::string& image : measurer.images()) std::ignore = os::remove_file(image.c_str());
    std::ignore = os::remove_directory(cache.c_str());
  });
  Measurement measurement{library, {}, {}};
  DLGRAFT_TRY(measurer.try_loaders(measurement));
  std::array<std::vector<Run>, contenders.size()> timed;
  std::array<std::vector<Run>, contenders.size()> detailed;
  for (uint64_t round = 0; round < settings.runs; ++round) {
    progress(round);
    for (const bool is_detailed : {false, true}) {
      if (is_detailed && round % runs_for_each_detailed_one != 0) continue;
      // Each loader takes each place in the order, since a run leaves the processor's caches to the next.
      for (size_t turn = 0; turn < contenders.size(); ++turn) {
        const size_t index = (round / runs_for_each_detailed_one + turn) % contenders.size();
        if (!measurement.problems[index].empty()) continue;
        DLGRAFT_TRY_ASSIGN((is_detailed ? detailed : timed)[index].emplace_back(),
                           measurer.probe(contenders[index], is_detailed));
      }
    }
  }
  for (size_t index = 0; index < contenders.size(); ++index) {
    if (!timed[index].empty()) measurement.costs[index] = summarize(timed[index], detailed[index]);
  }
  return measurement;
}

}  // namespace dlgraft::cli
