// The commands' descriptions, in each form that a user meets.
#pragma once

#include "cli/command.h"

namespace dlgraft::cli {

std::string overview(std::span<const Command> commands);
std::string help_for(const Command& command);
// In roff.
std::string manual_page(std::span<const Command> commands);
std::string bash_completion(std::span<const Command> commands);

}  // namespace dlgraft::cli
