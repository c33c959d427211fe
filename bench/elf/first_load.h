// First loads in fresh processes, as `dlgraft bench` measures them.
#pragma once

#include "bench/elf/harness.h"
#include "cli/bench/measure.h"

namespace dlgraft::bench {

// "Prepared" is a load with a warm cache folder, whether or not dlgraft takes the library from an image.
cli::MeasureSettings probe_settings(uint64_t runs);
// Throws if a loader had a problem.
Figures figures_of(const cli::Measurement& measurement);

}  // namespace dlgraft::bench
