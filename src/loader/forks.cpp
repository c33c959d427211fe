#include "loader/forks.h"

#include "loader/state.h"
#include "runtime/state.h"

namespace dlgraft::loader {
namespace {

constexpr uint64_t fork_pause_ns = 500'000;

constinit thread_local unsigned own_running_calls = 0;

// Registers the fork handlers as early as possible. The oldest handler runs last before a fork, so the loader's lock is
// taken after any lock that the host holds around its loads.
[[gnu::constructor(101), gnu::section(".text.startup")]] void prepare_at_start() {
  // In libdlgraft.a the loader calls malloc under its lock, so malloc's fork handlers have to be older still.
  platform::start_allocator();
  ForkGuard::add_handlers();
  // glibc calls malloc for a thread's value of any but the first 32 keys.
  state.dl.error_cleanup.make_key();
  runtime::state.tls.make_key();
}

}  // namespace

void ForkGuard::add_handlers() {
  if (state.forks.has_handlers_.load(std::memory_order_relaxed) || state.forks.has_handlers_.exchange(true)) return;
  const auto in_parent = [] { after_fork(false); };
  const auto in_child = [] { after_fork(true); };
  if (!platform::add_fork_handlers(before_fork, in_parent, in_child)) state.forks.has_handlers_ = false;
}

RunningImageCode::RunningImageCode() {
  while (state.forks.waiting_forks_ != 0 && own_running_calls == 0 && !state.mutex.is_kept()) {
    state.mutex.wait_at_most(fork_pause_ns);
  }
  ++own_running_calls;
  ++state.forks.running_calls_;
}

RunningImageCode::~RunningImageCode() {
  --own_running_calls;
  --state.forks.running_calls_;
}

// Waits for other threads' initialisers and finalisers, which take locks that a child would find held for ever, such as
// libc's lock over its exit handlers. The wait is limited, because they may be waiting for this very thread.
void ForkGuard::let_image_code_end() {
  constexpr unsigned most_pauses = 200;
  const os::CancellationBlocked uncancelled;
  ++state.forks.waiting_forks_;
  for (unsigned pauses = 0; pauses < most_pauses && !state.mutex.is_kept(); ++pauses) {
    if (state.forks.running_calls_ == own_running_calls) break;
    state.mutex.wait_at_most(fork_pause_ns);
  }
  --state.forks.waiting_forks_;
}

void ForkGuard::before_fork() {
  if (platform::is_single_threaded()) return;
  state.mutex.mutex_.lock();
  let_image_code_end();
  state.forks.has_told_backends_ = state.has_tables();
  if (state.forks.has_told_backends_) state.for_each_backend([](Backend& backend) { backend.before_fork(); });
  runtime::state.table_mutex.lock();
  state.forks.holds_locks_ = true;
  ++state.mutex.keepers_;  // an older handler may yet call in
}

void ForkGuard::after_fork(bool is_child) {
  if (!state.forks.holds_locks_) return;
  state.forks.holds_locks_ = false;
  --state.mutex.keepers_;
  runtime::state.table_mutex.unlock();
  if (state.forks.has_told_backends_) state.for_each_backend([&](Backend& backend) { backend.after_fork(is_child); });
  if (is_child) {
    state.forks.running_calls_ = own_running_calls;
    state.forks.waiting_forks_ = 0;
    platform::recover_from_fork();
    state.mutex.condition_.reset_after_fork();
    runtime::state.readers.forget_other_threads();
    state.init_fini.abandon_other_threads_loads();
  }
  state.mutex.mutex_.unlock();
}

}  // namespace dlgraft::loader
