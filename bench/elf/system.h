// The first load of every library of the system, taken blindly.
#pragma once

#include <cstdint>

namespace dlgraft::bench {

// A library that cannot be timed has one of these as its figure "left_out". None is left out for being slow.
enum class LeftOut : uint8_t { refused_by_glibc, linked_to_probe, ends_process, hangs_process, fails_with_dlgraft };

}  // namespace dlgraft::bench
