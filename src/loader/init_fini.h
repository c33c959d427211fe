// Runs libraries' initialisers and finalisers, each once and in order, whichever threads ask. Everything here needs the
// loader's lock unless it says otherwise, and lets go of it while an image's code runs.
#pragma once

#include <span>

#include "base/result.h"
#include "os/thread.h"

namespace dlgraft::loader {

class Library;

enum class LibraryState : uint8_t {
  mapped,  // its transaction is still running
  linked,
  initializing,
  ready,
  failed,  // its initialiser did, so it is handed to nobody
  finalized,
};

// How far a library has come.
class InitProgress {
 public:
  bool is_linked() const { return state_ != LibraryState::mapped; }
  bool is_ready() const { return state_ == LibraryState::ready; }
  // Whether an unload has run its finalisers to their end. It needs no lock.
  bool has_ended() const { return has_ended_; }
  void mark_linked() { state_ = LibraryState::linked; }

 protected:
  explicit InitProgress(LibraryState state) : state_(state) {}

 private:
  friend class InitFini;

  bool is_busy() const { return state_ == LibraryState::initializing || is_finalizing_; }
  bool is_on_this_thread() const { return thread_ == os::current_thread(); }

  LibraryState state_;
  bool is_finalizing_ = false;  // it is being unloaded, and its finaliser has not ended
  std::atomic<bool> has_ended_{false};
  bool is_pending_root_ = false;                // its load has yet to reach its initialiser
  os::ThreadId thread_ = os::current_thread();  // the one that loads it, then initialises it, then unloads it
  uint64_t init_order_ = 0;
};

class InitFini {
 public:
  // For the load of `root`: runs the initialisers that are still due among `order`, or waits for the threads that are
  // running them.
  Result<void> initialize(Library& root, std::span<Library* const> order);

  // For libraries that are being unloaded together, and that the caller holds. Collector::next_unused() links them.
  static bool has_finalizers_due(Library* unused) noexcept { return last_initialized(unused) != nullptr; }
  void finalize(Library* unused) noexcept;
  // Runs the finalisers of all libraries at exit. With `used`, a library of the host's that is about to be finalised,
  // it runs only those of its users. Nothing is unmapped, as other threads may still be running. It takes the lock.
  void finalize_at_exit(const Library* used = nullptr);

  // In the child of a fork: what other threads had half initialised is left alone, and loaded anew if it is asked for.
  void abandon_other_threads_loads() noexcept;

 private:
  // A thread that waits for another's initialiser or finaliser.
  struct Waiter {
    os::ThreadId thread;
    const Library* library;
    Waiter* next;
  };

  class Work;

  static Library* last_initialized(Library* unused);
  static void run_finalizer(Library& library, bool is_process_ending);
  Result<void> initialize_in_order(std::span<Library* const> order);
  bool has_own_work() const;
  Result<void> run_initializer(Library& library);
  bool would_wait_for_self(const Library* library) const;
  void wait_while_busy(const Library& library);
  void wait_for_earlier_instance(const Library& library);
  void wait_for_change(uint64_t& blocking_ns);
  bool wait_for_other_threads(const Library* needed);
  void wake_waiters() const;

  Waiter* waiters_ = nullptr;
  Work* work_ = nullptr;
  uint64_t exit_deadline_ns_ = 0;
  unsigned waiting_exits_ = 0;
  uint64_t last_init_order_ = 0;
  size_t running_unloads_ = 0;
  std::atomic<bool> has_initialized_any_{false};
};

}  // namespace dlgraft::loader
