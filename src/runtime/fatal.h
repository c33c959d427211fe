// The one way out for running plugin code that cannot go on.
#pragma once

#include <string>

namespace dlgraft::runtime {

using FatalHandler = void (*)(const char* message, void* context);

// Null restores the default, which prints the message.
void set_fatal_handler(FatalHandler handler, void* context);

// Calls the handler, and aborts if that returns. Hold no lock: the handler may leave by longjmp.
[[noreturn, gnu::cold]] void fatal_error(const char* message);
[[noreturn]] inline void fatal_error(const std::string& message) { fatal_error(message.c_str()); }

}  // namespace dlgraft::runtime
