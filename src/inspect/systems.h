// Which kind of system a report judges a library for, and that system's C library.
#pragma once

#include "inspect/module.h"
#include "link/search.h"

namespace dlgraft::inspect {

// The one system whose C library the sysroot has for that CPU. Null if it has none, or several.
const platform::SystemProfile* system_of_sysroot(link::SearchSettings settings);

// Empty if the ELF program has none.
std::string_view interpreter_of(const Module& program);

// Where one file is the whole C library: the host's interpreter, or else the file that a program would name.
Result<link::Found> open_whole_libc(const link::SearchSettings& settings, const Module* host);

}  // namespace dlgraft::inspect
