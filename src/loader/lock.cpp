#include "loader/lock.h"

#include "base/prefetch.h"
#include "loader/state.h"

// Where the build has gathered the code and the constants of a first load; null in a link that did not.
extern "C" {
[[gnu::weak, gnu::visibility("hidden")]] extern const char dlgraft_first_load_start[], dlgraft_first_load_end[];
[[gnu::weak, gnu::visibility("hidden")]] extern const char dlgraft_first_constants_start[],
    dlgraft_first_constants_end[];
}

namespace dlgraft::loader {
namespace {

// At the first load, none of the loader's code has run in this process. Fetched a line at a time as it runs, it takes a
// fifth of a small load.
void prefetch_own_code() {
  const auto between = [](const char* start, const char* end) {
    return Bytes(start, address_of(end) - address_of(start));
  };
  prefetch(between(dlgraft_first_constants_start, dlgraft_first_constants_end));
  prefetch(between(dlgraft_first_load_start, dlgraft_first_load_end));
}

}  // namespace

bool LoaderMutex::if_free(FunctionRef<void()> body) {
  if (!mutex_.try_first_lock()) return false;
  const ScopeExit unlock([&] { mutex_.unlock(); });
  const LockKept kept;
  body();
  return true;
}

LoaderLock::LoaderLock() {
  if (!state.mutex.has_been_locked_.load(std::memory_order_relaxed)) {
    state.mutex.has_been_locked_.store(true, std::memory_order_relaxed);
    prefetch_own_code();
  }
  ForkGuard::add_handlers();
  state.mutex.mutex_.lock();
}

LoaderLock::~LoaderLock() { state.mutex.mutex_.unlock(); }

LoaderUnlocked::LoaderUnlocked() : depth_(state.mutex.is_kept() ? 0 : state.mutex.mutex_.depth()) {
  for (unsigned count = 0; count < depth_; ++count) state.mutex.mutex_.unlock();
}

LoaderUnlocked::~LoaderUnlocked() {
  for (unsigned count = 0; count < depth_; ++count) state.mutex.mutex_.lock();
}

LockKept::LockKept() { ++state.mutex.keepers_; }
LockKept::~LockKept() { --state.mutex.keepers_; }

}  // namespace dlgraft::loader
