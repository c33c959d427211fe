// On Windows a thread that DllMain starts does not run until that has returned, because it needs the system loader's
// lock. dlgraft calls DllMain without that lock, so it starts such a thread suspended.
#include "platform/windows/runtime/interposers.h"
#include "platform/windows/thread_word.h"

namespace dlgraft::windows {
namespace {

using HeldThreads = std::vector<HANDLE>;
constinit ThreadWord held_threads;  // points at them during this thread's outermost DllMain

// CreateThread and each C runtime's _beginthreadex take their arguments alike.
using StartThread = HANDLE(void* security, size_t stack_size, void* function, void* argument, DWORD flags, DWORD* id);
constexpr size_t most_starters = 6;
constinit std::atomic<void*> starters[most_starters]{};

template <size_t number>
HANDLE start_thread(void* security, size_t stack_size, void* function, void* argument, DWORD flags, DWORD* id) {
  auto* const start = reinterpret_cast<StartThread*>(starters[number].load());
  auto* const held = pointer_to<HeldThreads>(Address(held_threads.get()));
  if (held == nullptr) return start(security, stack_size, function, argument, flags, id);
  try {
    held->reserve(held->size() + 1);
  } catch (const std::bad_alloc&) {
    SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    return nullptr;
  }
  const HANDLE thread = start(security, stack_size, function, argument, flags | CREATE_SUSPENDED, id);
  if (thread == nullptr) return nullptr;
  if ((flags & CREATE_SUSPENDED) != 0) SuspendThread(thread);  // the caller's own count
  DuplicateHandle(GetCurrentProcess(), thread, GetCurrentProcess(), &held->emplace_back(), 0, FALSE,
                  DUPLICATE_SAME_ACCESS);
  return thread;
}

}  // namespace

const Interposer* thread_interposer(void* system) {
  static const Interposer own[most_starters] = {{{}, start_thread<0>}, {{}, start_thread<1>}, {{}, start_thread<2>},
                                                {{}, start_thread<3>}, {{}, start_thread<4>}, {{}, start_thread<5>}};
  for (size_t number = 0; number < most_starters; ++number) {
    if (void* taken = nullptr; starters[number].compare_exchange_strong(taken, system) || taken == system) {
      return &own[number];
    }
  }
  return nullptr;
}

void with_started_threads_held(FunctionRef<void()> body) {
  if (held_threads.get() != 0) return body();
  HeldThreads held;
  held_threads.set(address_of(&held).value);
  const ScopeExit release([&] {
    held_threads.set(0);
    for (const HANDLE thread : held) {
      ResumeThread(thread);
      CloseHandle(thread);
    }
  });
  body();
}

}  // namespace dlgraft::windows
