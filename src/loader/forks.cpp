#include "loader/forks.h"

#include "loader/state.h"
#include "os/thread_facts.h"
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
    if (InitFini::other_busy_thread() == os::ThreadId::none) break;
    const LoaderUnlocked unlocked;
    os::sleep_ns(pause_ns);
  }
}

}  // namespace

void ForkGuard::prepare() {
  if (!platform::is_single_threaded()) add_handlers();
}

void ForkGuard::add_handlers() {
  if (state.forks.has_handlers_.load(std::memory_order_acquire)) return;
  const auto in_parent = [] { after_fork(false); };
  const auto in_child = [] { after_fork(true); };
  if (os::add_fork_handlers(before_fork, in_parent, in_child)) state.forks.has_handlers_ = true;
}

void ForkGuard::notice_threads() {
  if (has_seen_threads_ || platform::is_single_threaded()) return;
  has_seen_threads_ = true;
  const os::ThreadId thread = InitFini::other_busy_thread();
  if (thread != os::ThreadId::none && !os::is_in_this_process(thread)) state.init_fini.abandon_other_threads_loads();
}

void ForkGuard::before_fork() {
  state.mutex.mutex_.lock();
  if (state.forks.depth_ == 0) let_init_and_fini_end();
  if (state.forks.depth_++ != 0) return;
  state.for_each_backend([](Backend& backend) { backend.before_fork(); });
  runtime::state.table_mutex.lock();
}

void ForkGuard::after_fork(bool is_child) {
  if (--state.forks.depth_ == 0) {
    runtime::state.table_mutex.unlock();
    state.for_each_backend([&](Backend& backend) { backend.after_fork(is_child); });
    if (is_child) {
      state.mutex.condition_.reset_after_fork();
      runtime::state.images.forget_other_threads_walks();
      state.init_fini.abandon_other_threads_loads();
    }
  }
  state.mutex.mutex_.unlock();
}

}  // namespace dlgraft::loader
