#include "cli/bench/measure.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/lifetime.h"
#include "cli/bench/prober.h"
#include "cli/os/programs.h"
#include "os/file_system.h"

namespace dlgraft::cli {
namespace {

constexpr uint64_t runs_for_each_detailed_one = 3;

template <typename Field>
Spread spread_of(const std::vector<ProbeRun>& runs, const Field& field) {
  std::vector<double> samples;
  samples.reserve(runs.size());
  for (const ProbeRun& run : runs) samples.push_back(std::invoke(field, run));
  return Spread::of(std::move(samples));
}

LoadCost summarize(const std::vector<ProbeRun>& timed, const std::vector<ProbeRun>& detailed) {
  LoadCost cost{.load_ns = spread_of(timed, &ProbeRun::load_ns),
                .first_call_ns = spread_of(timed, &ProbeRun::first_call_ns).median,
                .page_faults = spread_of(timed, &ProbeRun::page_faults).median,
                .libraries = {},
                .is_from_image = timed.back().origin == DLGRAFT_ORIGIN_PREPARED};
  if (detailed.empty()) return cost;
  cost.dirty_bytes = spread_of(detailed, &ProbeRun::dirty_bytes).median;
  cost.libraries = detailed.front().libraries;
  for (size_t index = 0; index < cost.libraries.size(); ++index) {
    for (size_t phase = 0; phase < phase_names.size(); ++phase) {
      const auto time = [&](const ProbeRun& run) {
        return index < run.libraries.size() ? run.libraries[index].phases_ns[phase] : 0;
      };
      cost.libraries[index].phases_ns[phase] = spread_of(detailed, time).median;
    }
  }
  return cost;
}

std::vector<std::string> files_in(const std::string& folder) {
  auto names = os::list_directory(folder.c_str());
  if (!names) return {};
  for (std::string& name : *names) name = join_path(folder, name);
  return std::move(*names);
}

class Measurer {
 public:
  Measurer(const Subject& subject, const MeasureSettings& settings, std::string cache)
      : settings_(settings), cache_(std::move(cache)), measurement_{subject} {}

  // One run of each, which also warms the page cache and writes the prepared images.
  Result<void> try_loaders() {
    DLGRAFT_TRY(probe(Contender::glibc, Detail::total));
    if (!can_go_on()) return {};
    DLGRAFT_TRY_ASSIGN(const ProbeRun plain, probe(Contender::dlgraft, Detail::detailed));
    if (plain.origin == DLGRAFT_ORIGIN_HOST) {
      problem_of(Contender::dlgraft) = {
          Obstacle::already_loaded,
          concat(Untrusted{measurement_.subject.title}, ": the ", settings_.host.empty() ? "measuring program" : "host",
                 " is itself linked to it")};
    }
    if (!can_go_on()) return {};
    DLGRAFT_TRY(probe(Contender::prepared, Detail::total));
    DLGRAFT_TRY_ASSIGN(const ProbeRun prepared, probe(Contender::prepared, Detail::total));
    if (settings_.needs_image && !prepared.problem && prepared.origin != DLGRAFT_ORIGIN_PREPARED)
      problem_of(Contender::prepared) = {Obstacle::no_image, "it cannot be prepared"};
    files_ = files_in(cache_);
    for (const LibraryCost& library : plain.libraries) files_.push_back(library.path);
    return {};
  }

  // Each loader takes each place in the order, since a run leaves the processor's caches to the next.
  Result<void> run_each(Detail detail, uint64_t first) {
    for (size_t turn = 0; turn < contenders.size() && can_go_on(); ++turn) {
      const size_t index = (first + turn) % contenders.size();
      if (measurement_.problems[index]) continue;
      DLGRAFT_TRY_ASSIGN(ProbeRun run, probe(contenders[index], detail));
      (detail == Detail::detailed ? detailed_ : timed_)[index].push_back(std::move(run));
    }
    return {};
  }

  bool can_go_on() const {
    return !measurement_.problem_of(Contender::dlgraft) &&
           !(settings_.needs_glibc && measurement_.problem_of(Contender::glibc));
  }

  Measurement finish() {
    for (size_t index = 0; index < contenders.size() && can_go_on(); ++index) {
      if (!measurement_.problems[index]) measurement_.costs[index] = summarize(timed_[index], detailed_[index]);
    }
    return std::move(measurement_);
  }

 private:
  Result<ProbeRun> probe(Contender loader, Detail detail) {
    for (const std::string& file : files_) {
      if (settings_.is_cold) os::drop_from_page_cache(file.c_str());
    }
    DLGRAFT_TRY_ASSIGN(ProbeRun run, run_probe(measurement_.subject, settings_, loader, detail, cache_));
    if (run.problem) problem_of(loader) = run.problem;
    return run;
  }

  std::optional<Problem>& problem_of(Contender loader) { return measurement_.problems[static_cast<size_t>(loader)]; }

  const MeasureSettings& settings_;
  std::string cache_;
  std::vector<std::string> files_;
  Measurement measurement_;
  std::array<std::vector<ProbeRun>, contenders.size()> timed_;
  std::array<std::vector<ProbeRun>, contenders.size()> detailed_;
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

Result<Measurement> measure_first_load(const Subject& subject, const MeasureSettings& settings,
                                       FunctionRef<bool(uint64_t)> goes_on) {
  if (subject.libraries.empty())
    return fail(DLGRAFT_ERROR_FILE_NOT_FOUND, Untrusted{subject.title}, ": the folder has no libraries");
  DLGRAFT_TRY_ASSIGN(const std::string cache, settings.cache.empty() ? os::make_temporary_directory() : settings.cache);
  const ScopeExit remove_cache([&] {
    if (!settings.cache.empty()) return;
    for (const std::string& image : files_in(cache)) std::ignore = os::remove_file(image.c_str());
    std::ignore = os::remove_directory(cache.c_str());
  });
  Measurer measurer(subject, settings, cache);
  DLGRAFT_TRY(measurer.try_loaders());
  for (uint64_t round = 0; round < settings.runs && measurer.can_go_on() && (round == 0 || goes_on(round)); ++round) {
    DLGRAFT_TRY(measurer.run_each(Detail::total, round));
    if (settings.has_details && round % runs_for_each_detailed_one == 0)
      DLGRAFT_TRY(measurer.run_each(Detail::detailed, round / runs_for_each_detailed_one));
  }
  return measurer.finish();
}

}  // namespace dlgraft::cli
