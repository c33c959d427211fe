#pragma once

#include "cli/bench/measure.h"

namespace dlgraft::cli {

// A folder stands for the libraries in it, in the order of their names. With none, the subject has none.
Subject subject_named(const std::string& operand);
// All of their libraries, as one.
Subject joined_subject(const std::vector<Subject>& subjects);

}  // namespace dlgraft::cli
