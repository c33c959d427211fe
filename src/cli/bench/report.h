// The three forms of `dlgraft bench`'s results.
#pragma once

#include <span>

#include "cli/bench/measure.h"

namespace dlgraft::cli {

void print_measurement(const Measurement& measurement, const MeasureSettings& settings);
void print_measurements_as_json(std::span<const Measurement> measurements, const MeasureSettings& settings, bool is_ok);
// In the Trace Event format, which Perfetto opens.
std::string trace_of(std::span<const Measurement> measurements);

}  // namespace dlgraft::cli
