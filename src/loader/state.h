// The one owner of all that the loader keeps for the process. It needs no constructor and has no destructor: another
// library's initialiser may call in before dlgraft's has run, and loaded code while the process exits.
#pragma once

#include "loader/backend.h"
#include "loader/dl/state.h"
#include "loader/forks.h"
#include "loader/lock.h"
#include "loader/namespace.h"

namespace dlgraft::loader {

class State : Pinned {
 public:
  // The part of the state that has to be allocated.
  struct Tables : arena::Allocated {
    Tables();

    Namespaces namespaces;
    std::array<Policy, 2> plain_policies;  // by run_code
    SharedPolicy host_policy;              // for the host's own dlopen; null is the plain one
    std::array<std::unique_ptr<Backend>, link::format_count> backends;  // null for a format that the link left out
  };

  // Made on first use, by any thread and without the lock, and never freed.
  Tables& tables() { return has_tables() ? *tables_.load(std::memory_order_acquire) : make_tables(); }
  bool has_tables() const { return tables_.load(std::memory_order_acquire) != nullptr; }
  // In the order of link::Format.
  void for_each_backend(FunctionRef<void(Backend&)> visit);

  LoaderMutex mutex;
  ForkGuard forks;
  Collector collector;
  InitFini init_fini;
  OnlyIf<!platform::has_system_dlls, dl::State> dl;
  zip::Zlib zlib;                  // empty until a deflated entry of an archive has needed it
  Transaction* linking = nullptr;  // the innermost whose libraries are half linked
  uint64_t newest_load_order = 0;  // of the last library that any namespace has adopted
  uint64_t address_secret = 0;     // behind the addresses of new prepared images; zero until one is drawn
  std::atomic<unsigned> trace_topics{0};

 private:
  Tables& make_tables();

  std::atomic<Tables*> tables_{nullptr};
};
static_assert(std::is_trivially_destructible_v<State>);

inline constinit State state;

inline Namespaces& namespaces() { return state.tables().namespaces; }

}  // namespace dlgraft::loader
