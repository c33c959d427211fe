// Keeps the loader's locks and libraries sound in the child of a fork.
#pragma once

#include <atomic>

#include "base/lifetime.h"

namespace dlgraft::loader {

class ForkGuard {
 public:
  // Registers the fork handlers, once. dlgraft's own initialiser calls it. It is called earlier if another library's
  // initialiser enters the loader first or, under `dlgraft run`, registers fork handlers of its own.
  static void add_handlers();

 private:
  friend class RunningImageCode;

  static void let_image_code_end();
  static void before_fork();
  static void after_fork(bool is_child);

  std::atomic<bool> has_handlers_{false};
  unsigned running_calls_ = 0;  // of initialisers and finalisers, over all threads
  unsigned waiting_forks_ = 0;
  bool holds_locks_ = false;
  bool has_told_backends_ = false;  // of this fork; a lookup may create the backends at any moment
};

// Marks a call of a library's initialisers or finalisers, so that a fork can wait for it to end. Construct it under the
// loader's lock. If a fork is waiting already, the constructor lets it go first.
class RunningImageCode : Pinned {
 public:
  RunningImageCode();
  ~RunningImageCode();
};

}  // namespace dlgraft::loader
