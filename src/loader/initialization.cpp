#include "link/order.h"
#include "loader/lifetime.h"
#include "loader/lock.h"
#include "loader/trace.h"

namespace dlgraft::loader {
namespace {

// A thread that waits for another's initialiser or finaliser.
struct Waiter {
  os::ThreadId thread;
  const Library* library;
  Waiter* next;
};

constinit Waiter* waiters = nullptr;
constinit uint64_t last_initialization = 0;
constinit std::atomic<bool> has_initialized_any{false};
constinit size_t running_unloads = 0;

bool is_busy(const Library& library) {
  return library.life.state == LibraryState::initializing || library.life.is_finalizing;
}

// Then the initialiser is on this thread's own stack, or is waiting for one that is, and the caller goes on as it would
// on a dependency cycle.
bool would_wait_for_self(const Library* library) {
  while (is_busy(*library)) {
    if (library->life.loader_thread == os::current_thread()) return true;
    const Waiter* waiter = waiters;
    while (waiter != nullptr && waiter->thread != library->life.loader_thread) waiter = waiter->next;
    if (waiter == nullptr) break;
    library = waiter->library;
  }
  return false;
}

void wait_while_busy(const Library& library) {
  if (LockKept::is_active()) return;  // that initialiser could never end
  while (is_busy(library) && !would_wait_for_self(&library)) {
    Waiter waiter{os::current_thread(), &library, waiters};
    waiters = &waiter;
    initializer_ended().wait(loader_mutex());
    Waiter** link = &waiters;
    while (*link != &waiter) link = &(*link)->next;
    *link = waiter.next;
  }
}

// A plugin that signs on with the host in its initialiser, and off in its finaliser, must not find that its earlier
// self has yet to sign off.
void wait_for_earlier_instance(const Library& library) {
  const auto& file = library.life.file;
  if (running_unloads == 0 || !file || library.life.state != LibraryState::linked) return;
  for (const auto& [order, other] : library.space()->libraries()) {
    if (!other->life.is_finalizing || !other->life.file || other->life.file->key != file->key) continue;
    Library& earlier = *other;
    add_hold(earlier);
    wait_while_busy(earlier);
    return drop_hold(earlier);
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

void run_finalizer(Library& library, bool is_process_ending) {
  library.life.state = LibraryState::finalized;
  if (!library.policy()->run_code) return;
  trace(Topic::libs, "libs: finalising ", Untrusted{library.location()});
  const LoaderUnlocked unlocked;
  library.finalize(is_process_ending);
}

// As in glibc: users before what they use, and otherwise in the order of loading. It adds all that they reach.
std::vector<Library*> finalization_order(std::vector<Library*> all) {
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

// Empty where the reverse of the order of initialisers is to be taken: as Windows does, or for want of memory.
std::vector<Library*> unloading_order(Library* doomed) noexcept try {
  if (doomed->life.next_doomed == nullptr) return {};
  std::vector<Library*> all;
  for (; doomed != nullptr; doomed = doomed->life.next_doomed) {
    if (doomed->format() != DLGRAFT_FORMAT_ELF) return {};
    all.push_back(doomed);
  }
  std::vector<Library*> order = finalization_order(all);
  std::erase_if(order, [&](const Library* library) { return std::ranges::find(all, library) == all.end(); });
  return order;
} catch (const std::bad_alloc&) {
  return {};
}

Library* last_initialized(Library* doomed) {
  Library* latest = nullptr;
  for (; doomed != nullptr; doomed = doomed->life.next_doomed) {
    if (doomed->life.state != LibraryState::ready) continue;
    if (latest == nullptr || doomed->life.initialization_order > latest->life.initialization_order) latest = doomed;
  }
  return latest;
}

std::vector<Library*> exit_order() {
  std::vector<Library*> all;
  Namespace::for_each([&](Namespace& space) {
    for (const auto& [order, library] : space.libraries()) all.push_back(library.get());
  });
  return finalization_order(std::move(all));
}

// Those that use `used`, directly or through each other.
std::vector<Library*> users_among(std::vector<Library*> libraries, const Library& used) {
  std::vector<const Library*> reached{&used};
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Library* library : libraries) {
      const bool is_user = std::ranges::find(library->uses(), reached[next]) != library->uses().end();
      if (is_user && std::ranges::find(reached, library) == reached.end()) reached.push_back(library);
    }
  }
  std::erase_if(libraries,
                [&](const Library* library) { return std::ranges::find(reached, library) == reached.end(); });
  return libraries;
}

// All of them, or the users of one. Nothing is unmapped: other threads may still be running.
void finalize_at_exit(const Library* used) try {
  const LoaderLock lock;
  const std::vector<Library*> order = used != nullptr ? users_among(exit_order(), *used) : exit_order();
  for (Library* library : order) add_hold(*library);
  for (Library* library : order) {
    if (library->space() == nullptr || !library->policy()->run_code) continue;
    const bool is_exiting_from_it =
        library->life.state == LibraryState::initializing && library->life.loader_thread == os::current_thread();
    if (library->life.state == LibraryState::ready || is_exiting_from_it) run_finalizer(*library, true);
  }
} catch (const std::bad_alloc&) {
  return;  // with no memory to put them in order, none is run
}

// Among the host's own finalisers, and so after every exit handler, as with glibc.
[[gnu::destructor(101)]] void finalize_all_at_exit() {
  if (has_initialized_any.load(std::memory_order_relaxed)) finalize_at_exit(nullptr);
}

}  // namespace

Result<void> initialize(std::span<Library* const> order) {
  for (const bool goes_first : {true, false}) {
    for (Library* library : order) {
      if (library->initializes_first() != goes_first) continue;
      wait_for_earlier_instance(*library);
      wait_while_busy(*library);
      if (library->life.state == LibraryState::linked) DLGRAFT_TRY(run_initializer(*library));
      if (library->life.state == LibraryState::failed) {
        return fail(DLGRAFT_ERROR_INITIALIZER_FAILED, Untrusted{library->location()}, ": its initialiser has failed");
      }
    }
  }
  return {};
}

bool has_finalizers_due(Library* doomed) noexcept { return last_initialized(doomed) != nullptr; }

void finalize(Library* doomed) noexcept {
  ++running_unloads;
  for (Library* library = doomed; library != nullptr; library = library->life.next_doomed) {
    library->life.is_finalizing = library->life.state == LibraryState::ready;
    library->life.loader_thread = os::current_thread();
  }
  const auto finish = [](Library& library) {
    if (library.life.state == LibraryState::ready) run_finalizer(library, false);
    library.life.is_finalizing = false;
    if (waiters != nullptr) initializer_ended().notify_all();
  };
  for (Library* library : unloading_order(doomed)) finish(*library);
  while (Library* library = last_initialized(doomed)) finish(*library);
  --running_unloads;
}

void finalize_users_at_exit(const Library& used) { finalize_at_exit(&used); }

os::ThreadId other_thread_in_routine() noexcept {
  os::ThreadId found = os::ThreadId::none;
  Namespace::for_each([&](Namespace& space) {
    for (const auto& [order, library] : space.libraries()) {
      if (is_busy(*library) && library->life.loader_thread != os::current_thread()) found = library->life.loader_thread;
    }
  });
  return found;
}

void abandon_other_threads_loads() noexcept {
  waiters = nullptr;
  Namespace::for_each([](Namespace& space) {
    for (const auto& [order, library] : space.libraries()) {
      Library::Life& life = library->life;
      if (life.loader_thread == os::current_thread()) continue;
      life.is_finalizing = false;
      if (life.state >= LibraryState::ready) continue;
      life.state = LibraryState::failed;
      space.registry_of(*library).remove(*library);
    }
  });
}

}  // namespace dlgraft::loader
