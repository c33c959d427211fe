// Facts about the running process.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/arena.h"
#include "base/units.h"

namespace dlgraft::os {

// Set-uid, set-gid or with capabilities: whoever started it is not to be trusted.
bool is_privileged();
// Empty if it is unset, and always in a privileged process.
std::string_view environment_variable(const char* name);

// Valgrind finds a library's symbols only if it sees both the code and the data mapped from the file, each by an mmap
// of its own.
bool is_under_valgrind();

std::optional<arena::String> executable_path();
uint32_t process_id();
// The effective one.
uint32_t user_id();

// What the kernel told the process at its start.
uint64_t hardware_capabilities();
uint64_t more_hardware_capabilities();
std::string_view platform_name();
Address vdso_address();

uint64_t monotonic_ns();
// One unbuffered write, so that lines from several threads do not mix.
void write_to_stderr(std::string_view text);

}  // namespace dlgraft::os
