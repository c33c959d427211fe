// A thread as Windows code sees it. A thread of the host is attached when it first meets a DLL, and detached when it
// ends.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>

#include "base/function_ref.h"
#include "base/lifetime.h"
#include "win32/arch/windows_abi.h"
#include "win32/teb.h"

namespace dlgraft::win32 {

// A base for what one part of the runtime keeps for each thread. See per_thread().
class ThreadState : Pinned {
 public:
  // Runs on the ending thread, after the DLLs have been told of its end.
  virtual ~ThreadState() = default;
  // Runs on the ending thread, before the DLLs are told.
  virtual void thread_is_ending() {}
};

// Gives a kind of ThreadState its place in every thread.
class ThreadStateKey {
 public:
  static constexpr size_t limit = 24;
  size_t index() {
    const size_t number = number_.load(std::memory_order_acquire);
    return (number != 0 ? number : assign()) - 1;
  }

 private:
  size_t assign();
  std::atomic<size_t> number_{0};
};

template <typename State>
inline constinit ThreadStateKey key_of_state;

struct Thread : Pinned {
  Teb teb{};  // first, so that the address of a Thread is that of its TEB
  std::array<std::atomic<ThreadState*>, ThreadStateKey::limit> states{};
  Thread* next = nullptr;
  Thread* previous = nullptr;

  // Null until that thread has called per_thread<State>().
  template <typename State>
  State* find() const {
    return static_cast<State*>(states[key_of_state<State>.index()].load(std::memory_order_acquire));
  }
};

// Null in a thread that is not attached. The entry thunks read it too.
extern "C" constinit thread_local Thread* win32_attached_thread;

// Gives the calling thread its TEB and TLS, and tells the DLLs. It does nothing to a thread that is attached.
Thread& attach_thread();
// Tells the DLLs, and frees what the thread has. It happens by itself when an attached thread ends.
void detach_thread();

inline Thread& current_thread() { return win32_attached_thread != nullptr ? *win32_attached_thread : attach_thread(); }
inline Teb& current_teb() { return current_thread().teb; }

inline DWORD last_error() { return current_teb().last_error; }
inline void set_last_error(DWORD code) { current_teb().last_error = code; }

// Turns into zero, null or nothing: the way in which most Windows functions report failure.
struct Failure {
  template <typename T>
  requires std::is_scalar_v<T>
  operator T() const { return T(); }
  template <typename T>
  operator std::optional<T>() && {
    return std::nullopt;
  }
  // An optional number would take the conversion to zero as well, which is ambiguous on purpose: use this.
  std::nullopt_t nothing() const { return std::nullopt; }
  template <typename T>
  operator std::shared_ptr<T>() const {
    return nullptr;
  }
};

// These set the last error, and give the value that stands for failure: return failure(ERROR_INVALID_HANDLE);
inline Failure failure(DWORD code) {
  set_last_error(code);
  return {};
}

template <typename T>
T failure(DWORD code, T value = T{}) {
  set_last_error(code);
  return value;
}

// The calling thread's State, which derives from ThreadState and is made on first use.
template <typename State>
State& per_thread() {
  Thread& thread = current_thread();
  if (State* state = thread.find<State>()) return *state;
  auto* state = new State();
  thread.states[key_of_state<State>.index()].store(state, std::memory_order_release);
  return *state;
}

// No thread comes or goes meanwhile. `visit` runs under a lock, and must not call code of a DLL.
void for_each_thread(FunctionRef<void(Thread&)> visit);

// The one way to call code of a DLL. Declare the pointer as, say, `using Compare = int(WINAPI*)(void*, void*)`.
// Not inlined, because GCC may merge two calls that differ only in their convention.
template <typename Returned, typename... Parameters>
[[gnu::noinline]] Returned call_dll(Returned(WINAPI* function)(Parameters...),
                                    std::type_identity_t<Parameters>... arguments) {
  arch::restore_teb_register(&current_teb());
  return function(arguments...);
}

}  // namespace dlgraft::win32
