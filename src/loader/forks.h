// Keeps the loader's locks and libraries sound in the child of a fork.
#pragma once

#include <atomic>

namespace dlgraft::loader {

class ForkGuard {
 public:
  // Adds the handlers, once there is a second thread. A fork can catch the loader half way only from another thread,
  // and until there is one they would be a good part of a small library's load time for nothing.
  static void prepare();
  // Adds them now, for where a thread could start and a lock be held before the loader is next entered.
  static void add_handlers();

  // Tidies up, under the lock, after a fork that came before there were handlers. An initialiser or finaliser may have
  // started the first thread, and that one forked.
  void notice_threads();

 private:
  static void before_fork();
  static void after_fork(bool is_child);

  std::atomic<bool> has_handlers_{false};
  unsigned depth_ = 0;  // two threads may both have added the handlers, as neither could take a lock first
  bool has_seen_threads_ = false;
};

}  // namespace dlgraft::loader
