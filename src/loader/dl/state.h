// What the dlopen family keeps for the process.
#pragma once

#include <array>

#include "os/thread.h"

namespace dlgraft::loader::dl {

struct Opening;
struct Relays;
using OpenObserver = void (*)(const Opening&);

// Frees the calling thread's message for dlerror.
void free_error(void* unused);

struct State {
  OpenObserver open_observer = nullptr;
  os::ThreadExitHook error_cleanup{free_error};
  // By link::Interposer: the first wrapper and the later one, or zero until they have been sought.
  std::array<std::array<std::atomic<uint64_t>, 2>, 16> wrappers{};
  std::atomic<Relays*> relays{nullptr};  // never freed, as the host keeps pointers to them
  std::atomic<bool> has_sought_wrappers{false};
};

}  // namespace dlgraft::loader::dl
