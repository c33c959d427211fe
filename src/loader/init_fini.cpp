#include "loader/init_fini.h"

#include "link/order.h"
#include "loader/state.h"
#include "loader/trace.h"
#include "os/process.h"
#include "platform/platform.h"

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
  PointerSet going;
  for (const Library* library : all) going.insert(library);
  std::erase_if(order, [&](const Library* library) { return !going.contains(library); });
  return order;
} catch (const std::bad_alloc&) {
  return {};
}

// Removes from `order` all but `used` and the libraries that use it, directly or not. Users come first in `order`, so
// only a cycle takes a further pass.
void keep_users_of(const Library& used, Libraries& order) {
  PointerSet reached;
  reached.insert(&used);
  const auto is_reached = [&](const Library* library) { return reached.contains(library); };
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (auto library = order.rbegin(); library != order.rend(); ++library) {
      if (std::ranges::any_of((*library)->uses(), is_reached)) has_grown |= reached.insert(*library);
    }
  }
  std::erase_if(order, [&](const Library* library) { return !is_reached(library); });
}

}  // namespace

// A load whose initialisers are running, or an unload whose finalisers are.
class InitFini::Work : Pinned {
 public:
  Work(Library& first_library, bool is_unloading) : first(first_library), is_unload(is_unloading) {
    state.init_fini.work_ = this;
  }
  ~Work() {
    Work** link = &state.init_fini.work_;
    while (*link != this) link = &(*link)->next;
    *link = next;
    if (state.init_fini.exit_deadline_ns_ != 0) state.mutex.notify_all();
  }

  bool needs(const Library& library) const {
    Libraries own{&first};
    while (Library* further = is_unload ? Collector::next_unused(*own.back()) : nullptr) own.push_back(further);
    own = link::dependencies_first<Library>(own, [](const Library& user) { return std::span(user.uses()); });
    return std::ranges::find(own, &library) != own.end();
  }

  Library& first;
  const bool is_unload;
  const os::ThreadId thread = os::current_thread();
  Work* next = state.init_fini.work_;
};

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

// Waits a while for another thread's initialiser. The caller may be an initialiser that the system loader runs under
// its load lock, and the other thread may need that lock, as iconv and the first use of a thread_local destructor do.
// There is no telling which thread is waiting for the lock, so it is lent only once some thread has waited for long.
void InitFini::wait_for_change(uint64_t& blocking_ns) {
  constexpr uint64_t pause_ns = 50'000'000;
  constexpr uint64_t patience_ns = 500'000'000;
  if (blocking_ns < patience_ns) {
    const uint64_t start_ns = os::monotonic_ns();
    state.mutex.wait_at_most(pause_ns);
    blocking_ns = platform::is_blocking_other_loads() ? blocking_ns + (os::monotonic_ns() - start_ns) : 0;
    return;
  }
  const LoaderUnlocked unlocked;
  platform::with_load_lock_lent([] {
    const LoaderLock lock;
    state.mutex.wait_at_most(pause_ns);
  });
}

void InitFini::wait_while_busy(const Library& library) {
  if (state.mutex.is_kept()) return;  // that initialiser could never end
  uint64_t blocking_ns = 0;
  for (unsigned rounds = 0; library.is_busy() && !would_wait_for_self(&library); ++rounds) {
    if constexpr (platform::has_system_dlls) {
      // That DllMain may be waiting for Windows' lock, which cannot be lent. Its holder goes on as on a cycle.
      constexpr unsigned patient_rounds = 10;
      if (rounds == patient_rounds) {
        const LoaderUnlocked unlocked;
        if (platform::holds_load_lock()) return;
      }
    }
    Waiter waiter{os::current_thread(), &library, waiters_};
    waiters_ = &waiter;
    wait_for_change(blocking_ns);
    Waiter** link = &waiters_;
    while (*link != &waiter) link = &(*link)->next;
    *link = waiter.next;
  }
}

void InitFini::wake_waiters() const {
  if (waiters_ != nullptr) state.mutex.notify_all();
}

// Waits until an earlier instance of the same file has been finalised. A plugin that registers with the host in its
// initialiser, and unregisters in its finaliser, must not find its old registration still there.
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
    // Its initialiser may start threads, even if the load then fails.
    if (library.is_never_unloaded()) Hold::for_good(library);
    trace(Topic::libs, "libs: initialising ", Untrusted{library.path()});
    const RunningImageCode running;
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
  // New loads pause while exit waits for the running ones. Otherwise a stream of loads could use up its time limit.
  while (waiting_exits_ != 0 && !state.mutex.is_kept() && !has_own_work()) state.mutex.wait_at_most(1'000'000);
  const Work work(root, false);

  // A new library may be bound to a global one that another thread's load has yet to finish.
  for (const Library* library : order) {
    if (library->state_ != LibraryState::linked || !library->is_on_this_thread()) continue;
    for (size_t index = 0; index < library->uses().size(); ++index) {
      Library& used = *library->uses()[index];
      if (used.state_ >= LibraryState::ready || used.is_on_this_thread() || std::ranges::count(order, &used) != 0)
        continue;
      DLGRAFT_TRY(initialize_in_order(link::initialization_order<Library>(
          used.closure(), [](const Library& user) { return user.dependencies(); })));
    }
  }
  return initialize_in_order(order);
}

bool InitFini::has_own_work() const {
  const Work* work = work_;
  while (work != nullptr && work->thread != os::current_thread()) work = work->next;
  return work != nullptr;
}

Result<void> InitFini::initialize_in_order(std::span<Library* const> order) {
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
  const RunningImageCode running;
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
  const Work work(*unused, true);
  ++running_unloads_;
  for (Library* library = unused; library != nullptr; library = Collector::next_unused(*library)) {
    library->is_finalizing_ = library->is_ready();
    library->thread_ = os::current_thread();
  }
  const auto finish = [&](Library& library) {
    if (library.is_ready()) run_finalizer(library, false);
    library.is_finalizing_ = false;
    library.has_ended_ = true;
    wake_waiters();
  };
  for (Library* library : unloading_order(unused)) finish(*library);
  while (Library* library = last_initialized(unused)) finish(*library);
  --running_unloads_;
}

// At exit, waits for other threads' loads and unloads that need a library, or for all of them if `needed` is null.
// glibc waits without limit. Here there is one, since such a thread may be waiting for this one, and false says that it
// was reached.
bool InitFini::wait_for_other_threads(const Library* needed) {
  constexpr uint64_t patience_ns = 3'000'000'000;
  for (const Work* work = work_; work != nullptr;) {
    if (work->thread == os::current_thread() || (needed != nullptr && !work->needs(*needed))) {
      work = work->next;
      continue;
    }
    const uint64_t now_ns = os::monotonic_ns();
    if (exit_deadline_ns_ == 0) exit_deadline_ns_ = now_ns + patience_ns;
    if (now_ns >= exit_deadline_ns_ || state.mutex.is_kept()) return false;
    ++waiting_exits_;
    state.mutex.wait_at_most(exit_deadline_ns_ - now_ns);
    --waiting_exits_;
    work = work_;
  }
  return true;
}

void InitFini::finalize_at_exit(const Library* used) try {
  if (!has_initialized_any_.load(std::memory_order_relaxed)) return;
  const LoaderLock lock;
  wait_for_other_threads(used);  // before the list is made, since their initialisers may load more
  state.collector.settle_claims();
  Libraries order;
  for_each_library([&](Library& library) { order.push_back(&library); });
  order = finalization_order(std::move(order));
  if (used != nullptr) keep_users_of(*used, order);
  for (Library* library : order) Hold::for_good(*library);
  for (Library* library : order) {
    if (!wait_for_other_threads(library) || library->is_host() || !library->policy()->run_code) continue;
    const bool is_exiting_from_it = library->state_ == LibraryState::initializing && library->is_on_this_thread();
    if (library->is_ready() || is_exiting_from_it) run_finalizer(*library, true);
  }
} catch (const std::bad_alloc&) {
  return;  // with no memory to put them in order, none is run
}

void InitFini::abandon_other_threads_loads() noexcept {
  waiters_ = nullptr;
  waiting_exits_ = 0;
  for (Work** link = &work_; *link != nullptr;) {
    if ((*link)->thread == os::current_thread()) {
      link = &(*link)->next;
    } else {
      *link = (*link)->next;
    }
  }
  for_each_library([](Library& library) {
    if (library.is_on_this_thread()) return;
    library.is_finalizing_ = false;
    if (library.state_ >= LibraryState::ready) return;
    library.state_ = LibraryState::failed;
    registry_of(library).remove(library);
  });
}

}  // namespace dlgraft::loader
