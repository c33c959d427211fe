// Times first loads of a library by glibc and by dlgraft, each in a fresh process, in alternation.
#pragma once

#include <array>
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

  PhaseTimes phases_ns() const;
};

struct Measurement {
  std::string library;
  std::array<std::optional<LoadCost>, contenders.size()> costs;
  std::array<std::string, contenders.size()> problems;  // why a cost is missing

  const std::optional<LoadCost>& operator[](Contender loader) const { return costs[static_cast<size_t>(loader)]; }
  // Over glibc, where both were measured.
  std::optional<double> speedup(Contender loader) const;
};

struct MeasureSettings {
  std::string probe;
  std::string shared_library;  // libdlgraft.so
  uint64_t runs = 25;
  bool is_cold = false;  // each run starts with the files out of the page cache
  std::string function = {};
  std::vector<std::string> search_folders = {};
};

// Fails if dlgraft cannot load it. `progress` is told of each round.
Result<Measurement> measure_first_load(const std::string& library, const MeasureSettings& settings,
                                       FunctionRef<void(uint64_t round)> progress);

}  // namespace dlgraft::cli
