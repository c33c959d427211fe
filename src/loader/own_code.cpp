#include "loader/own_code.h"

#include <atomic>

#include "base/prefetch.h"

// src/build/first_load.mk defines these.
extern "C" {
[[gnu::weak, gnu::visibility("hidden")]] extern const char dlgraft_first_load_start[], dlgraft_first_load_end[];
[[gnu::weak, gnu::visibility("hidden")]] extern const char dlgraft_first_replay_start[], dlgraft_first_replay_end[];
[[gnu::weak, gnu::visibility("hidden")]] extern const char dlgraft_first_constants_start[],
    dlgraft_first_constants_end[];
}

namespace dlgraft::loader {
namespace {

bool is_first_call(std::atomic<bool>& has_been_called) {
  if (has_been_called.load(std::memory_order_relaxed)) return false;
  has_been_called.store(true, std::memory_order_relaxed);
  return true;
}

void prefetch_between(const char* start, const char* end) { prefetch({start, address_of(end) - address_of(start)}); }

}  // namespace

void prefetch_code_of_a_load() {
  static constinit std::atomic<bool> has_been_called{false};
  if (!is_first_call(has_been_called)) return;
  prefetch_between(dlgraft_first_constants_start, dlgraft_first_constants_end);
  prefetch_between(dlgraft_first_load_start, dlgraft_first_load_end);
}

void prefetch_code_of_a_replay() {
  static constinit std::atomic<bool> has_been_called{false};
  if (is_first_call(has_been_called)) prefetch_between(dlgraft_first_replay_start, dlgraft_first_replay_end);
}

}  // namespace dlgraft::loader
