// The fork handlers of loaded code. musl cannot drop one, so they all share one place in its list.
#include "platform/musl/musl.h"
#include "runtime/state.h"

namespace dlgraft::platform {
namespace {

struct ForkHandlers {
  void (*before)();
  void (*in_parent)();
  void (*in_child)();
  bool is_forking = false;                   // from before the first until the second or the third
  os::ThreadId caller = os::ThreadId::none;  // while one of them runs
};

// By their age. It needs the table mutex. musl lets one fork at a time run handlers.
struct ForkTable : arena::Map<uint64_t, ForkHandlers>, arena::Allocated {
  uint64_t newest = 0;
};
constinit ForkTable* fork_table = nullptr;

void call_unlocked(uint64_t age, void (*ForkHandlers::*which)()) {
  ForkHandlers& handlers = fork_table->at(age);
  const auto handler = handlers.*which;
  if (handler == nullptr) return;
  handlers.caller = os::current_thread();
  {
    const os::Unlocked unlocked(runtime::state.table_mutex);
    handler();
  }
  if (const auto place = fork_table->find(age); place != fork_table->end()) place->second.caller = os::ThreadId::none;
}

void run_before_fork() {
  const os::Locked locked(runtime::state.table_mutex);
  for (auto place = fork_table->end(); place != fork_table->begin();) {
    const uint64_t age = (--place)->first;
    place->second.is_forking = true;
    call_unlocked(age, &ForkHandlers::before);
    place = fork_table->lower_bound(age);
  }
}

template <void (*ForkHandlers::*which)()>
void run_after_fork() {
  const os::Locked locked(runtime::state.table_mutex);
  for (auto place = fork_table->begin(); place != fork_table->end();) {
    const uint64_t age = place->first;
    if (std::exchange(place->second.is_forking, false)) call_unlocked(age, which);
    place = fork_table->upper_bound(age);
  }
}

}  // namespace

int musl::add_fork_handlers_of_image(void (*before)(), void (*in_parent)(), void (*in_child)()) try {
  static constinit std::atomic<bool> has_place{false};
  {
    const os::Locked locked(runtime::state.table_mutex);
    if (fork_table == nullptr) fork_table = new ForkTable;
  }
  if (!has_place.exchange(true) && pthread_atfork(run_before_fork, run_after_fork<&ForkHandlers::in_parent>,
                                                  run_after_fork<&ForkHandlers::in_child>) != 0) {
    has_place = false;
    return ENOMEM;
  }
  const os::Locked locked(runtime::state.table_mutex);
  fork_table->emplace(++fork_table->newest, ForkHandlers{before, in_parent, in_child});
  return 0;
} catch (const std::bad_alloc&) {
  return ENOMEM;
}

// It waits for a handler that runs, but not for the rest of that fork, which may need a lock that the caller holds.
void musl::retire_fork_handlers(ImageRange image) {
  constexpr uint64_t pause_ns = 100'000;
  const os::Locked locked(runtime::state.table_mutex);
  if (fork_table == nullptr) return;
  for (auto place = fork_table->begin(); place != fork_table->end();) {
    const ForkHandlers& handlers = place->second;
    if (!image.holds(handlers.before) && !image.holds(handlers.in_parent) && !image.holds(handlers.in_child)) {
      ++place;
    } else if (handlers.caller == os::ThreadId::none || handlers.caller == os::current_thread()) {
      place = fork_table->erase(place);
    } else {
      {
        const os::Unlocked unlocked(runtime::state.table_mutex);
        os::sleep_ns(pause_ns);
      }
      place = fork_table->begin();
    }
  }
}

}  // namespace dlgraft::platform
