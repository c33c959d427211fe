#pragma once

#include <string>

namespace dlgraft::inspect {

// Whether the file is an ELF program that runs without the system loader. It reads only the headers, and is false
// for a file that it cannot read.
bool is_static_program(const std::string& path);

}  // namespace dlgraft::inspect
