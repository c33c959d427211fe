// All that the runtime keeps for the process. It needs no constructor and has no destructor, so that running code can
// reach it before main, from a signal handler, and while the process exits.
#pragma once

#include "os/thread.h"
#include "runtime/address_map.h"
#include "runtime/fatal.h"
#include "runtime/image_list.h"
#include "runtime/readers.h"
#include "runtime/thunks.h"
#include "runtime/tls.h"

namespace dlgraft::runtime {

struct State {
  // Guards the small tables that running code reaches without the loader's lock. It is the last in the lock order:
  // nothing that could wait or call the host runs under it, not even malloc. Only the host's fork handlers take it
  // twice.
  os::RecursiveMutex table_mutex;

  Readers readers;
  AddressMap addresses;
  OnlyIf<!platform::has_system_dlls, ImageList> images;
  ThunkPool thunks;
  OnlyIf<!platform::has_system_dlls, TlsSlots> tls;
  OnlyIf<!platform::has_system_dlls, StaticTlsPool> static_tls;

  os::Mutex fatal_mutex;
  FatalHandler fatal_handler = nullptr;
  void* fatal_context = nullptr;
};
static_assert(std::is_trivially_destructible_v<State>);

inline constinit State state;

}  // namespace dlgraft::runtime
