// Keeps the host from unloading a module that it opened late, for as long as a library of dlgraft's uses it. Pinning
// also makes the system loader run the module's initialisers, if those are still due.
#pragma once

#include "loader/elf/host.h"

namespace dlgraft::loader {

class HostPins {
 public:
  // Call it without the loader's lock: the system loader has a lock of its own, under which its initialisers may call
  // dlgraft.
  static void pin(const arena::String& path);
  // Closes the pins of the modules that nothing uses. It needs the loader's lock, and lets go of it to call the system
  // loader.
  void release_unused(const Host& host) noexcept;

 private:
  size_t count_ = 0;
};

}  // namespace dlgraft::loader
