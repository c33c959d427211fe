#pragma once

#include "cli/command.h"

namespace dlgraft::cli {

// `words` is what follows the command's name. Nothing if they ask for its help. `commands` is all of them, for advice
// on an option that this one lacks.
Result<std::optional<Arguments>> parse(const Command& command, std::span<const Command> commands,
                                       std::vector<std::string> words);

}  // namespace dlgraft::cli
