#include "loader/lock.h"

#include "base/prefetch.h"
#include "loader/lifetime.h"
#include "loader/pe/entry_points.h"
#include "loader/pe/forks.h"
#include "os/thread_facts.h"
#include "runtime/image_list.h"
#include "runtime/lock.h"

// Where the build has gathered the code and the constants of a first load; null in a link that did not.
extern "C" {
[[gnu::weak, gnu::visibility("hidden")]] extern const char dlgraft_first_load_start[], dlgraft_first_load_end[];
[[gnu::weak, gnu::visibility("hidden")]] extern const char dlgraft_first_constants_start[],
    dlgraft_first_constants_end[];
}

namespace dlgraft::loader {
namespace {

constinit os::RecursiveMutex mutex;
constinit os::Condition condition;
constinit std::atomic<bool> has_fork_handlers{false};
// Two threads may both have added the handlers, as neither could take a lock first.
constinit unsigned fork_depth = 0;
constinit unsigned keepers = 0;
constinit bool has_seen_threads = false;

// Initialisers and finalisers take locks that a child would find held for ever, such as glibc's over its exit handlers.
// They may also be waiting for this very thread, so the patience is limited.
void let_running_routines_end() {
  constexpr unsigned most_pauses = 200;
  constexpr uint64_t pause_ns = 500'000;
  const os::CancellationBlocked uncancelled;
  for (unsigned pauses = 0; pauses < most_pauses && keepers == 0; ++pauses) {
    if (other_thread_in_routine() == os::ThreadId::none) break;
    const LoaderUnlocked unlocked;
    os::sleep_ns(pause_ns);
  }
}

void before_fork() {
  mutex.lock();
  if (fork_depth == 0) let_running_routines_end();
  if (fork_depth++ != 0) return;
  lock_dll_tables();
  runtime::table_mutex.lock();
}

void after_fork() {
  if (--fork_depth == 0) {
    runtime::table_mutex.unlock();
    unlock_dll_tables();
  }
  mutex.unlock();
}

void after_fork_in_child() {
  condition.reset_after_fork();
  runtime::forget_other_threads_walks();
  EntryPoints::forget_other_threads_calls();
  abandon_other_threads_loads();
  after_fork();
}

// An initialiser or finaliser may have started the first thread, and that one forked before there were handlers.
[[gnu::cold, gnu::noinline]] void recover_from_unseen_fork() {
  has_seen_threads = true;
  const os::ThreadId thread = other_thread_in_routine();
  if (thread != os::ThreadId::none && !os::is_in_this_process(thread)) abandon_other_threads_loads();
}

Bytes between(const char* start, const char* end) { return {start, address_of(end) - address_of(start)}; }

// None of that code has run in this process. Fetched a line at a time as it runs, it takes a fifth of a small load.
void prefetch_own_code() {
  static constinit std::atomic<bool> is_done{false};
  if (is_done.load(std::memory_order_relaxed)) return;
  is_done.store(true, std::memory_order_relaxed);
  prefetch(between(dlgraft_first_constants_start, dlgraft_first_constants_end));
  prefetch(between(dlgraft_first_load_start, dlgraft_first_load_end));
}

}  // namespace

// A fork can catch the loader half way only from another thread. Until there is one, this would be a good part of a
// small library's load time for nothing.
void prepare_for_forks() {
  if (!os::is_single_threaded()) add_fork_handlers();
}

void add_fork_handlers() {
  if (has_fork_handlers.load(std::memory_order_acquire)) return;
  if (os::add_fork_handlers(before_fork, after_fork, after_fork_in_child)) has_fork_handlers = true;
}

os::RecursiveMutex& loader_mutex() { return mutex; }
os::Condition& initializer_ended() { return condition; }

LoaderLock::LoaderLock() {
  prefetch_own_code();
  prepare_for_forks();
  mutex.lock();
  if (!has_seen_threads && !os::is_single_threaded()) recover_from_unseen_fork();
}

LoaderUnlocked::LoaderUnlocked() : depth_(keepers == 0 ? mutex.depth() : 0) {
  for (unsigned count = 0; count < depth_; ++count) mutex.unlock();
}

LoaderUnlocked::~LoaderUnlocked() {
  prepare_for_forks();
  for (unsigned count = 0; count < depth_; ++count) mutex.lock();
}

LockKept::LockKept() { ++keepers; }
LockKept::~LockKept() { --keepers; }
bool LockKept::is_active() { return keepers != 0; }

}  // namespace dlgraft::loader
