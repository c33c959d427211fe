#pragma once

#include <new>
#include <utility>

namespace dlgraft {

// A base for objects that others point at.
class Pinned {
 public:
  constexpr Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

// Process-wide state, made on first use and never destroyed: loaded code may still call in while the process exits.
//   static Immortal<Registry> registry;
template <typename T>
class Immortal : Pinned {
 public:
  template <typename... Arguments>
  explicit Immortal(Arguments&&... arguments) {
    ::new (storage_) T(std::forward<Arguments>(arguments)...);
  }
  T& operator*() { return *std::launder(reinterpret_cast<T*>(storage_)); }
  T* operator->() { return &**this; }

 private:
  alignas(T) unsigned char storage_[sizeof(T)];
};

// Runs an action when its scope ends, unless dismissed.
template <typename Action>
class ScopeExit : Pinned {
 public:
  explicit ScopeExit(Action action) : action_(std::move(action)) {}
  ~ScopeExit() {
    if (armed_) action_();
  }
  void dismiss() { armed_ = false; }

 private:
  Action action_;
  bool armed_ = true;
};

}  // namespace dlgraft
