#pragma once

#include <string>

namespace dlgraft::inspect {

// Why nothing can be preloaded into an ELF program, to follow "it is": it runs without the system loader, or with that
// of another C library. It reads only the headers, and is empty for any other file, and for one that it cannot read.
std::string obstacle_to_preloading(const std::string& path);

}  // namespace dlgraft::inspect
