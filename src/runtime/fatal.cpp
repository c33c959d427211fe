#include "runtime/fatal.h"

#include <cstdlib>

#include "os/process.h"
#include "runtime/state.h"

namespace dlgraft::runtime {

void set_fatal_handler(FatalHandler handler, void* context) {
  const os::Locked locked(state.fatal_mutex);
  state.fatal_handler = handler;
  state.fatal_context = context;
}

void fatal_error(const char* message) {
  const auto [handler, context] = [] {
    const os::Locked locked(state.fatal_mutex);
    return std::pair(state.fatal_handler, state.fatal_context);
  }();
  if (handler != nullptr) {
    handler(message, context);
  } else {
    for (const char* part : {"dlgraft: fatal: ", message, "\n"}) os::write_to_stderr(part);
  }
  std::abort();
}

}  // namespace dlgraft::runtime
