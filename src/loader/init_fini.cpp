#include "loader/init_fini.h"

#include "link/order.h"
#include "loader/state.h"
#include "loader/trace.h"

namespace dlgraft::loader {
namespace {

using Libraries = arena::Vector<Library*>;

// The order of finalisers, as in glibc: users before what they use, and otherwise in the order of loading. It adds all
// that the libraries reach.
Libraries finalization_order(Libraries all) {
  std::ranges::sort(all, {}, &Library::load_order);
  // A library may be bound to one that depends on it; then the dependency decides.
  all = link::dependencies_first<Library>(all, [](const Library& library) { return std::span(library.uses()); });
  std::ranges::reverse(all);
  all = link::dependencies_first<Library>(all, [](const Library& library) { return library.dependencies(); });
  std::ranges::reverse(all);
  return all;
}

// The order of finalisers for libraries that go together. Empty stands for the reverse of the order of initialisers,
// which is taken where the format asks for it, or for want of memory.
Libraries unloading_order(Library* unused) noexcept try {
  if (Collector::next_unused(*unused) == nullptr) return {};
  Libraries all;
  for (; unused != nullptr; unused = Collector::next_unused(*unused)) {
    if (unused->finalizes_in_reverse()) return {};
    all.push_back(unused);
  }
  Libraries order = finalization_order(all);
  std::erase_if(order, [&](const Library* library) { return std::ranges::find(all, library) == all.end(); });
  return order;
} catch (const std::bad_alloc&) {
  return {};
}

// Leaves those that use `used`, directly or through each other.
void keep_users_of(const Library& used, Libraries& libraries) {
  arena::Vector<const Library*> reached{&used};
  const auto is_reached = [&](const Library* library) { return std::ranges::find(reached, library) != reached.end(); };
  for (size_t next = 0; next < reached.size(); ++next) {
    for (const Library* library : libraries) {
      const bool is_user = std::ranges::find(library->uses(), reached[next]) != library->uses().end();
      if (is_user && !is_reached(library)) reached.push_back(library);
    }
  }
  std::erase_if(libraries, [&](const Library* library) { return !is_reached(library); });
}

// Among the host's own finalisers, and so after every exit handler, as with glibc.
[[gnu::destructor(101)]] void finalize_all_at_exit() { state.init_fini.finalize_at_exit(); }

}  // namespace

// Whether the library's initialiser is on this thread's own stack, or is waiting for one that is. The caller then goes
// on as it would on a dependency cycle.
bool InitFini::would_wait_for_self(const Library* library) const {
  while (library->is_busy()) {
    if (library->is_on_this_thread()) return true;
    const Waiter* waiter = waiters_;
    while (waiter != nullptr && waiter->thread != library->thread_) waiter = waiter->next;
    if (waiter == nullptr) break;
    library = waiter->library;
  }
  return false;
}

void InitFini::wait_while_busy(const Library& library) {
  if (state.mutex.is_kept()) return;  // that initialiser could never end
  while (library.is_busy() && !would_wait_for_self(&library)) {
    Waiter waiter{os::current_thread(), &library, waiters_};
    waiters_ = &waiter;
    state.mutex.wait();
    Waiter** link = &waiters_;
    while (*link != &waiter) link = &(*link)->next;
    *link = waiter.next;
  }
}

void InitFini::wake_waiters() const {
  if (waiters_ != nullptr) state.mutex.notify_all();
}

// A plugin that signs on with the host in its initialiser, and off in its finaliser, must not find that its earlier
// self has yet to sign off.
void InitFini::wait_for_earlier_instance(const Library& library) {
  if (running_unloads_ == 0 || !library.file() || library.state_ != LibraryState::linked) return;
  for (const auto& [order, other] : library.space().libraries()) {
    if (!other->is_finalizing_ || !other->file() || other->file()->key != library.file()->key) continue;
    const Hold earlier(other.get());
    return wait_while_busy(*other);
  }
}

Result<void> InitFini::run_initializer(Library& library) {
  library.state_ = LibraryState::initializing;
  library.thread_ = os::current_thread();
  has_initialized_any_.store(true, std::memory_order_relaxed);

  bool has_succeeded = false;
  Stopwatch stopwatch(library.policy()->timing);
  const ScopeExit end([&] {
    stopwatch.lap(library, DLGRAFT_PHASE_INITIALIZE);
    trace_timing(library);
    library.state_ = has_succeeded ? LibraryState::ready : LibraryState::failed;
    library.init_order_ = ++last_init_order_;
    if (!has_succeeded) registry_of(library).remove(library);
    wake_waiters();
  });
  if (library.policy()->run_code) {
    trace(Topic::libs, "libs: initialising ", Untrusted{library.path()});
    const LoaderUnlocked unlocked;
    DLGRAFT_TRY(library.initialize());
  }
  has_succeeded = true;
  return {};
}

Result<void> InitFini::initialize(Library& root, std::span<Library* const> order) {
  // An initialiser that opens the library being loaded gets it as it is, as with glibc.
  if (root.is_pending_root_ && root.is_on_this_thread()) return {};
  if (root.state_ == LibraryState::linked) root.thread_ = os::current_thread();
  root.is_pending_root_ = true;
  const ScopeExit end([&] { root.is_pending_root_ = false; });

  for (const bool goes_first : {true, false}) {
    for (Library* library : order) {
      if (library->initializes_first() != goes_first) continue;
      wait_for_earlier_instance(*library);
      wait_while_busy(*library);
      if (library->state_ == LibraryState::linked) DLGRAFT_TRY(run_initializer(*library));
      if (library->state_ == LibraryState::failed) {
        return fail(DLGRAFT_ERROR_INITIALIZER_FAILED, Untrusted{library->path()}, ": its initialiser has failed");
      }
    }
  }
  return {};
}

void InitFini::run_finalizer(Library& library, bool is_process_ending) {
  library.state_ = LibraryState::finalized;
  if (!library.policy()->run_code) return;
  trace(Topic::libs, "libs: finalising ", Untrusted{library.path()});
  const LoaderUnlocked unlocked;
  library.finalize(is_process_ending);
}

Library* InitFini::last_initialized(Library* unused) {
  Library* latest = nullptr;
  for (; unused != nullptr; unused = Collector::next_unused(*unused)) {
    if (unused->is_ready() && (latest == nullptr || unused->init_order_ > latest->init_order_)) latest = unused;
  }
  return latest;
}

void InitFini::finalize(Library* unused) noexcept {
  ++running_unloads_;
  for (Library* library = unused; library != nullptr; library = Collector::next_unused(*library)) {
    library->is_finalizing_ = library->is_ready();
    library->thread_ = os::current_thread();
  }
  const auto finish = [&](Library& library) {
    if (library.is_ready()) run_finalizer(library, false);
    library.is_finalizing_ = false;
    wake_waiters();
  };
  for (Library* library : unloading_order(unused)) finish(*library);
  while (Library* library = last_initialized(unused)) finish(*library);
  --running_unloads_;
}

void InitFini::finalize_at_exit(const Library* used) try {
  if (!has_initialized_any_.load(std::memory_order_relaxed)) return;
  const LoaderLock lock;
  Libraries order;
  for_each_library([&](Library& library) { order.push_back(&library); });
  order = finalization_order(std::move(order));
  if (used != nullptr) keep_users_of(*used, order);
  for (Library* library : order) Hold::for_good(*library);
  for (Library* library : order) {
    if (library->is_host() || !library->policy()->run_code) continue;
    const bool is_exiting_from_it = library->state_ == LibraryState::initializing && library->is_on_this_thread();
    if (library->is_ready() || is_exiting_from_it) run_finalizer(*library, true);
  }
} catch (const std::bad_alloc&) {
  return;  // with no memory to put them in order, none is run
}

os::ThreadId InitFini::other_busy_thread() noexcept {
  os::ThreadId found = os::ThreadId::none;
  for_each_library([&](const Library& library) {
    if (library.is_busy() && !library.is_on_this_thread()) found = library.thread_;
  });
  return found;
}

void InitFini::abandon_other_threads_loads() noexcept {
  waiters_ = nullptr;
  for_each_library([](Library& library) {
    if (library.is_on_this_thread()) return;
    library.is_finalizing_ = false;
    if (library.state_ >= LibraryState::ready) return;
    library.state_ = LibraryState::failed;
    registry_of(library).remove(library);
  });
}

}  // namespace dlgraft::loader
