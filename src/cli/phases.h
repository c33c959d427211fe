#pragma once

#include <dlgraft/dlgraft.h>

#include <array>
#include <string_view>

namespace dlgraft::cli {

// By dlgraft_phase.
inline constexpr std::array<std::string_view, DLGRAFT_PHASE_INITIALIZE + 1> phase_names{"search", "map", "relocate",
                                                                                        "bind", "initialize"};

}  // namespace dlgraft::cli
