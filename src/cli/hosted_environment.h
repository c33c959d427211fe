#pragma once

#include <span>
#include <vector>

#include "base/text.h"
#include "cli/hosted/start.h"

namespace dlgraft::cli {

// The variables, as NAME=value, that give hosted_main these words.
inline std::vector<std::string> hosted_environment(std::span<const std::string> words) {
  std::vector<std::string> variables;
  for (const std::string& word : words) variables.push_back(concat(hosted_word_variable, variables.size(), "=", word));
  return variables;
}

}  // namespace dlgraft::cli
