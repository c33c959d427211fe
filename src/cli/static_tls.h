// --static-tls. The system loader sizes a thread's static TLS as a process starts, so only a new process can have more.
#pragma once

#include "cli/command.h"

namespace dlgraft::cli {

// Preloading it aligns each thread's static TLS to a page.
inline constexpr std::string_view tls_alignment_library = "libdlgraft-tls-alignment.so";

// Zero without the option.
Result<uint64_t> static_tls_of(const Arguments& arguments);
// Gives the further changes to the environment of a program that is to have the room.
Result<std::vector<std::string>> ask_for_static_tls(const Arguments& arguments);
// Starts the command again with the room, and without the option. It returns only if that fails.
Result<int> restart_with_static_tls(const Command& command, const Arguments& arguments);

}  // namespace dlgraft::cli
