#pragma once

#include <string>

namespace dlgraft::cli {

// Prints a line if the program, or the interpreter of a script, is static and so takes no preloaded library. A name
// with no slash is sought on PATH.
void warn_if_static(const std::string& name);

}  // namespace dlgraft::cli
