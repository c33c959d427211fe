#include "runtime/fatal.h"

#include <cstdlib>

#include "os/process.h"
#include "os/thread.h"

namespace dlgraft::runtime {
namespace {

struct Handler {
  FatalHandler function = nullptr;
  void* context = nullptr;
};

constinit os::Mutex handler_mutex;
constinit Handler installed_handler;

Handler current_handler() {
  const os::Locked locked(handler_mutex);
  return installed_handler;
}

}  // namespace

void set_fatal_handler(FatalHandler handler, void* context) {
  const os::Locked locked(handler_mutex);
  installed_handler = {handler, context};
}

void fatal_error(const char* message) {
  if (const Handler handler = current_handler(); handler.function != nullptr) {
    handler.function(message, handler.context);
  } else {
    for (const char* part : {"dlgraft: fatal: ", message, "\n"}) os::write_to_stderr(part);
  }
  std::abort();
}

}  // namespace dlgraft::runtime
