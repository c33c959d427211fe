// Keeps the loader's locks and libraries sound in the child of a fork.
#pragma once

#include <atomic>

namespace dlgraft::loader {

class ForkGuard {
 public:
  // dlgraft's own initialiser calls it, unless another library's has entered the loader before that.
  static void add_handlers();

 private:
  static void before_fork();
  static void after_fork(bool is_child);

  std::atomic<bool> has_handlers_{false};
  bool holds_locks_ = false;
  bool has_told_backends_ = false;  // a lookup may make them at any moment
};

}  // namespace dlgraft::loader
