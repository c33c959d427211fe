// Times first loads by glibc and by dlgraft, each in a fresh process, in alternation.
#pragma once

#include <array>
#include <chrono>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "base/result.h"
#include "cli/phases.h"

namespace dlgraft::cli {

enum class Contender : uint8_t { glibc, dlgraft, prepared };
inline constexpr std::array contenders{Contender::glibc, Contender::dlgraft, Contender::prepared};
std::string_view name_of(Contender loader);

using PhaseTimes = std::array<double, phase_names.size()>;

// The median, and the quartiles around it.
struct Spread {
  double median = 0;
  double low = 0;
  double high = 0;

  static Spread of(std::vector<double> samples);
};

struct LibraryCost {
  std::string path;
  PhaseTimes phases_ns{};

  double total_ns() const;
};

struct LoadCost {
  Spread load_ns;
  double first_call_ns = 0;  // from the start of the load
  double page_faults = 0;
  double dirty_bytes = 0;
  std::vector<LibraryCost> libraries;  // those that dlgraft mapped, the root first; medians of runs of their own
  bool is_from_image = false;          // of several libraries, at least one

  PhaseTimes phases_ns() const;
};

// What one measurement loads, in one process.
struct Subject {
  std::string title;
  std::vector<std::string> libraries;

  static Subject of(const std::string& library) { return {library, {library}}; }
};

// Why a loader has no figures. `ended` and `hung` are said of the process that loaded.
enum class Obstacle : uint8_t { refused, ended, hung, already_loaded, no_image };
struct Problem {
  Obstacle obstacle;
  std::string message;
};

struct Measurement {
  Subject subject;
  // Each loader has one or the other. Where dlgraft has a problem, nothing is timed, and the rest may have neither.
  std::array<std::optional<LoadCost>, contenders.size()> costs = {};
  std::array<std::optional<Problem>, contenders.size()> problems = {};

  const std::optional<LoadCost>& operator[](Contender loader) const { return costs[static_cast<size_t>(loader)]; }
  const std::optional<Problem>& problem_of(Contender loader) const { return problems[static_cast<size_t>(loader)]; }
  // Over glibc, where both were measured.
  std::optional<double> speedup(Contender loader) const;
};

struct MeasureSettings {
  std::string probe;           // the program; with a `host`, the library that does its work there
  std::string shared_library;  // libdlgraft.so
  uint64_t runs = 25;
  bool is_cold = false;  // each run starts with the files out of the page cache
  std::string function = {};
  std::vector<std::string> search_folders = {};
  std::string host = {};
  std::vector<std::string> global_libraries = {};  // loaded first, and not timed
  bool has_namespace = false;
  // Further options for dlgraft's loads, in pairs of words as probe.h lists them. glibc has nothing like them.
  std::vector<std::string> load_options = {};
  std::string cache = {};                     // where the prepared images go, and stay; if empty, a temporary folder
  std::vector<std::string> environment = {};  // NAME=value, for every loader's process
  std::string last_preload = {};              // a further library for LD_PRELOAD
  bool has_details = true;                    // phases and memory, which take further runs
  bool needs_image = true;   // else a load with a warm cache counts as prepared, wherever its pages come from
  bool needs_glibc = false;  // nothing is timed unless glibc can load it
  std::optional<std::chrono::milliseconds> time_limit = {};  // for each run
  bool discards_errors = false;                              // what the libraries write to standard error
};

// `goes_on` is asked before each round but the first. Measuring fails only for a cause outside the libraries.
Result<Measurement> measure_first_load(const Subject& subject, const MeasureSettings& settings,
                                       FunctionRef<bool(uint64_t rounds_done)> goes_on);

}  // namespace dlgraft::cli
