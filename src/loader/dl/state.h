// What the dlopen family keeps for the process.
#pragma once

#include "os/thread.h"

namespace dlgraft::loader::dl {

struct Opening;
using OpenObserver = void (*)(const Opening&);

// Frees the calling thread's message for dlerror.
void free_error(void* unused);

struct State {
  OpenObserver open_observer = nullptr;
  os::ThreadExitHook error_cleanup{free_error};
};

}  // namespace dlgraft::loader::dl
