#include "loader/lock.h"

#include "loader/own_code.h"
#include "loader/state.h"

namespace dlgraft::loader {

bool LoaderMutex::if_free(FunctionRef<void()> body) {
  if (!mutex_.try_first_lock()) return false;
  const ScopeExit unlock([&] { mutex_.unlock(); });
  const LockKept kept;
  body();
  return true;
}

LoaderLock::LoaderLock() {
  prefetch_code_of_a_load();
  ForkGuard::add_handlers();
  state.mutex.mutex_.lock();
  if (state.mutex.mutex_.depth() == 1) state.mutex.wait_out_loans();
}

LoaderLock::~LoaderLock() { state.mutex.mutex_.unlock(); }

LoaderUnlocked::LoaderUnlocked() : depth_(state.mutex.is_kept() ? 0 : state.mutex.mutex_.depth()) {
  for (unsigned count = 0; count < depth_; ++count) state.mutex.mutex_.unlock();
}

LoaderUnlocked::~LoaderUnlocked() {
  for (unsigned count = 0; count < depth_; ++count) state.mutex.mutex_.lock();
  if (depth_ != 0) state.mutex.wait_out_loans();
}

LockKept::LockKept() { ++state.mutex.keepers_; }
LockKept::~LockKept() { --state.mutex.keepers_; }

}  // namespace dlgraft::loader
