// Keeps the loader's locks and libraries sound in the child of a fork.
#pragma once

#include <atomic>

#include "base/lifetime.h"

namespace dlgraft::loader {

class ForkGuard {
 public:
  // dlgraft's own initialiser calls it, unless another library's has entered the loader before that or, under
  // `dlgraft run`, has added handlers of its own.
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
  bool has_told_backends_ = false;  // a lookup may make them at any moment
};

// Around a library's initialisers or finalisers, under the loader's lock. It first lets a fork that is waiting go by.
class RunningImageCode : Pinned {
 public:
  RunningImageCode();
  ~RunningImageCode();
};

}  // namespace dlgraft::loader
