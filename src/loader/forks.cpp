#include "loader/forks.h"

#include "loader/state.h"
#include "runtime/state.h"

namespace dlgraft::loader {
namespace {

// Initialisers and finalisers take locks that a child would find held for ever, such as libc's over its exit handlers.
// They may also be waiting for this very thread, so the patience is limited.
void let_init_and_fini_end() {
  constexpr unsigned most_pauses = 200;
  constexpr uint64_t pause_ns = 500'000;
  const os::CancellationBlocked uncancelled;
  for (unsigned pauses = 0; pauses < most_pauses && !state.mutex.is_kept(); ++pauses) {
    if (!state.init_fini.is_other_thread_at_work()) break;
    const LoaderUnlocked unlocked;
    os::sleep_ns(pause_ns);
  }
}

// As early as can be: the handler that was added first runs last before a fork, so the loader's lock comes after any
// that the host holds around its loads.
[[gnu::constructor(101), gnu::section(".text.startup")]] void add_fork_handlers_at_start() {
  ForkGuard::add_handlers();
}

}  // namespace

void ForkGuard::add_handlers() {
  if (state.forks.has_handlers_.load(std::memory_order_relaxed) || state.forks.has_handlers_.exchange(true)) return;
  // The loader calls malloc under its lock, so that one's handlers have to be older still.
  platform::start_allocator();
  const auto in_parent = [] { after_fork(false); };
  const auto in_child = [] { after_fork(true); };
  if (!os::add_fork_handlers(before_fork, in_parent, in_child)) state.forks.has_handlers_ = false;
}

void ForkGuard::before_fork() {
  if (platform::is_single_threaded()) return;
  state.mutex.mutex_.lock();
  let_init_and_fini_end();
  state.forks.has_told_backends_ = state.has_tables();
  if (state.forks.has_told_backends_) state.for_each_backend([](Backend& backend) { backend.before_fork(); });
  runtime::state.table_mutex.lock();
  state.forks.holds_locks_ = true;
}

void ForkGuard::after_fork(bool is_child) {
  if (!state.forks.holds_locks_) return;
  state.forks.holds_locks_ = false;
  runtime::state.table_mutex.unlock();
  if (state.forks.has_told_backends_) state.for_each_backend([&](Backend& backend) { backend.after_fork(is_child); });
  if (is_child) {
    platform::recover_from_fork();
    state.mutex.condition_.reset_after_fork();
    runtime::state.readers.forget_other_threads();
    state.init_fini.abandon_other_threads_loads();
  }
  state.mutex.mutex_.unlock();
}

}  // namespace dlgraft::loader
