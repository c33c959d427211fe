// What the rest of the runtime needs to know of fibers.
#pragma once

#include "win32/thread.h"

namespace dlgraft::win32 {

// A bit for each place in Thread::states whose state goes with the running fiber.
inline constinit std::atomic<uint64_t> places_of_fiber_states{0};
static_assert(ThreadStateKey::limit <= 64);

// A base for a ThreadState that each fiber has for itself. It ends with the fiber.
template <typename State>
struct FiberState : ThreadState {
  FiberState() { places_of_fiber_states |= uint64_t{1} << key_of_state<State>.index(); }
};

// For a thread that is ending: calls `finish`, which does not return, on the stack that the thread was born with.
[[noreturn]] void finish_on_own_stack(void (*finish)());

}  // namespace dlgraft::win32
