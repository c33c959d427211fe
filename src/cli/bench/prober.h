// Starts the probe, which loads in a fresh process, and reads what it reports.
#pragma once

#include <dlgraft/dlgraft.h>

#include "cli/bench/measure.h"

namespace dlgraft::cli {

struct ProbeRun {
  double load_ns = 0;
  double first_call_ns = 0;
  double page_faults = 0;
  double dirty_bytes = 0;
  std::optional<dlgraft_origin> origin;  // unless glibc loaded
  std::vector<LibraryCost> libraries;    // each once, without those that the global ones brought
  std::optional<Problem> problem;        // with one, there are no figures
};

// A detailed run also measures phases and memory, which disturbs its total.
enum class Detail : bool { total, detailed };

// `cache` is for Contender::prepared. It fails only if the probe cannot be started.
Result<ProbeRun> run_probe(const Subject& subject, const MeasureSettings& settings, Contender loader, Detail detail,
                           const std::string& cache);

}  // namespace dlgraft::cli
