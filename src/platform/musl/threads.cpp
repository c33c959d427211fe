// Reaches every thread of the process, through the ring in which musl keeps them. A signal would miss the threads that
// block it and interrupt system calls, and /proc may not be there.
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "arch/native.h"
#include "os/thread.h"
#include "platform/musl/musl.h"

namespace dlgraft::platform {
namespace {

// A thread's descriptor starts with its own address, then the dtv where TLS lies below the thread pointer, and then the
// two links. Only there is the descriptor at the thread pointer.
class ThreadRing {
 public:
  Address own() const { return own_; }
  Address previous(Address thread) const { return word(thread, links_at_); }
  Address next(Address thread) const { return word(thread, links_at_ + 1); }
  // For a caller that holds the lock.
  bool is_sound() const { return word(own_, 0) == own_ && next(own_) != Address() && previous(next(own_)) == own_; }

 private:
  static Address word(Address thread, size_t index) {
    return Address(__atomic_load_n(pointer_to<uint64_t>(thread) + index, __ATOMIC_ACQUIRE));
  }

  Address own_{static_cast<uint64_t>(os::current_thread())};
  size_t links_at_ = own_ == arch::thread_pointer() ? 2 : 1;
};

// Keeps signal handlers off this thread, and off those that it starts, for a scope.
class SignalsBlocked : Pinned {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  const os::CancellationBlocked uncancelled_;
  sigset_t before_{};
};

// The kernel frees the ring's lock as the last act of a thread that ends, and so knows where it is. Null if it does not
// tell.
int* find_ring_lock() {
  static constinit std::atomic<int*> known{nullptr};
  if (has_export_table()) return dlgraft_static_host.thread_list_lock;
  if (known != nullptr) return known;
  int* lock = nullptr;
  if (prctl(PR_GET_TID_ADDRESS, &lock, 0, 0, 0) != 0) return nullptr;
  // After a fork, musl 1.2.3 tells the kernel only for new threads.
  if (lock == nullptr) {
    const auto ask = [](void* answer) -> void* { return prctl(PR_GET_TID_ADDRESS, answer, 0, 0, 0), nullptr; };
    const SignalsBlocked blocked;
    if (pthread_t asker = {}; pthread_create(&asker, nullptr, ask, &lock) == 0) pthread_join(asker, nullptr);
  }
  return known = lock;
}

// It holds its owner's id. musl wakes only the waiters that it has counted, so this one polls.
class RingLock : Pinned {
 public:
  explicit RingLock(int* word) : word_(word) {
    constexpr uint64_t pause_ns = 20'000;
    while (!__sync_bool_compare_and_swap(word_, 0, gettid())) os::sleep_ns(pause_ns);
  }
  ~RingLock() {
    __atomic_store_n(word_, 0, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, word_, FUTEX_WAKE, INT_MAX);
  }

 private:
  // A handler that waits for another thread would keep that from starting or ending any.
  const SignalsBlocked blocked_;
  int* word_;
};

}  // namespace

// A thread that has yet to be linked in has null links.
bool is_single_threaded() {
  const ThreadRing ring;
  return ring.next(ring.own()) == ring.own();
}

bool can_reach_threads() {
  if (is_single_threaded()) return true;
  int* const lock = find_ring_lock();
  if (lock == nullptr) return false;
  const RingLock locked(lock);
  return ThreadRing().is_sound();
}

// pthread_create holds a lock from before it copies the TLS until the thread is in the ring. This public function takes
// that lock too, and only ever raises the default sizes, so zeros change nothing.
bool await_threads_in_creation() {
  const pthread_attr_t zeros{};
  return pthread_setattr_default_np(&zeros) == 0;
}

void for_each_thread(FunctionRef<void(Address)> visit) {
  int* const lock = is_single_threaded() ? nullptr : find_ring_lock();
  if (lock == nullptr) return visit(arch::thread_pointer());
  const RingLock locked(lock);
  const ThreadRing ring;
  const uint64_t descriptor_to_pointer = arch::thread_pointer() - ring.own();
  Address thread = ring.own();
  do visit(thread + descriptor_to_pointer);
  while ((thread = ring.next(thread)) != ring.own());
}

bool add_fork_handlers(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  return pthread_atfork(before, in_parent, in_child) == 0;
}

}  // namespace dlgraft::platform
