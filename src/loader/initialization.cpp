#include "link/order.h"
#include "loader/lifetime.h"
#include "loader/lock.h"
#include "loader/trace.h"

namespace dlgraft::loader {
namespace {

// A thread that waits for another's initialiser.
struct Waiter {
  os::ThreadId thread;
  const Library* library;
  Waiter* next;
};

constinit Waiter* waiters = nullptr;
constinit uint64_t last_initialization = 0;
constinit std::atomic<bool> has_initialized_any{false};

// Then the initialiser is on this thread's own stack, or is waiting for one that is, and the caller goes on as it would
// on a dependency cycle.
bool would_wait_for_self(const Library* library) {
  while (library->life.state == LibraryState::initializing) {
    if (library->life.loader_thread == os::current_thread()) return true;
    const Waiter* waiter = waiters;
    while (waiter != nullptr && waiter->thread != library->life.loader_thread) waiter = waiter->next;
    if (waiter == nullptr) break;
    library = waiter->library;
  }
  return false;
}

void wait_for_initializer(const Library& library) {
  if (LockKept::is_active()) return;  // that initialiser could never end
  while (library.life.state == LibraryState::initializing && !would_wait_for_self(&library)) {
    Waiter waiter{os::current_thread(), &library, waiters};
    waiters = &waiter;
    initializer_ended().wait(loader_mutex());
    Waiter** link = &waiters;
    while (*link != &waiter) link = &(*link)->next;
    *link = waiter.next;
  }
}

Result<void> run_initializer(Library& library) {
  Library::Life& life = library.life;
  life.state = LibraryState::initializing;
  life.loader_thread = os::current_thread();
  has_initialized_any.store(true, std::memory_order_relaxed);
  bool has_succeeded = false;
  Stopwatch stopwatch(library.policy()->timing);
  const ScopeExit end([&] {
    stopwatch.lap(library, DLGRAFT_PHASE_INITIALIZE);
    trace_timing(library);
    life.state = has_succeeded ? LibraryState::ready : LibraryState::failed;
    life.initialization_order = ++last_initialization;
    if (!has_succeeded) library.space()->registry_of(library).remove(library);
    if (waiters != nullptr) initializer_ended().notify_all();
  });
  if (library.policy()->run_code) {
    trace(Topic::libs, "libs: initialising ", Untrusted{library.location()});
    const LoaderUnlocked unlocked;
    DLGRAFT_TRY(library.initialize());
  }
  has_succeeded = true;
  return {};
}

// As in glibc: users before what they use, and otherwise in the order of loading.
std::vector<Library*> exit_order() {
  std::vector<Library*> all;
  Namespace::for_each([&](Namespace& space) {
    for (const auto& [order, library] : space.libraries()) all.push_back(library.get());
  });
  std::ranges::sort(all, {}, [](const Library* library) { return library->life.load_order; });
  // A library may be bound to one that depends on it; then the dependency decides.
  all = link::dependencies_first<Library>(
      all, [](const Library& library) -> auto& { return library.uses(); });
  std::ranges::reverse(all);
  all = link::dependencies_first<Library>(
      all, [](const Library& library) -> auto& { return library.dependencies(); });
  std::ranges::reverse(all);
  return all;
}

// Among the host's own finalisers, and so after every exit handler, as with glibc. Nothing is unmapped: other threads
// may still be running.
[[gnu::destructor(101)]] void finalize_at_exit() try {
  if (!has_initialized_any.load(std::memory_order_relaxed)) return;
  const LoaderLock lock;
  const std::vector<Library*> order = exit_order();
  for (Library* library : order) add_hold(*library);
  for (Library* library : order) {
    if (library->space() == nullptr || !library->policy()->run_code) continue;
    const bool is_exiting_from_it =
        library->life.state == LibraryState::initializing && library->life.loader_thread == os::current_thread();
    if (library->life.state != LibraryState::ready && !is_exiting_from_it) continue;
    library->life.state = LibraryState::finalized;
    trace(Topic::libs, "libs: finalising ", Untrusted{library->location()});
    const LoaderUnlocked unlocked;
    library->finalize(true);
  }
} catch (const std::bad_alloc&) {
  return;  // with no memory to put them in order, none is run
}

}  // namespace

Result<void> initialize(std::span<Library* const> order) {
  for (Library* library : order) {
    wait_for_initializer(*library);
    if (library->life.state == LibraryState::linked) DLGRAFT_TRY(run_initializer(*library));
    if (library->life.state == LibraryState::failed) {
      return fail(DLGRAFT_ERROR_INITIALIZER_FAILED, Untrusted{library->location()}, ": its initialiser has failed");
    }
  }
  return {};
}

void abandon_other_threads_loads() noexcept {
  waiters = nullptr;
  Namespace::for_each([](Namespace& space) {
    for (const auto& [order, library] : space.libraries()) {
      Library::Life& life = library->life;
      if (life.state >= LibraryState::ready || life.loader_thread == os::current_thread()) continue;
      life.state = LibraryState::failed;
      space.registry_of(*library).remove(*library);
    }
  });
}

}  // namespace dlgraft::loader
