#pragma once

#include <string>

namespace dlgraft::cli {

// Prints a line if the program, or the interpreter of a script, takes no preloaded library, as it is static or for
// another C library. A name with no slash is sought on PATH.
void warn_if_unserved(const std::string& name);

}  // namespace dlgraft::cli
