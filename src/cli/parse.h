#pragma once

#include "cli/command.h"

namespace dlgraft::cli {

// `words` is what follows the command's name. Nothing if they ask for its help.
Result<std::optional<Arguments>> parse(const Command& command, std::vector<std::string> words);

}  // namespace dlgraft::cli
