#pragma once

#include <atomic>
#include <memory>
#include <new>
#include <utility>

namespace dlgraft {

// A base that forbids copying and moving, for objects that others point at.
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

// Owns an object that is made on first use, without a lock. If two threads race, the loser's object is deleted.
template <typename T>
class FirstMade : Pinned {
 public:
  constexpr FirstMade() = default;
  ~FirstMade() { delete get(); }

  // Null until one has been offered.
  T* get() const { return made_.load(std::memory_order_acquire); }
  T& offer(std::unique_ptr<T> made) {
    T* earlier = nullptr;
    return made_.compare_exchange_strong(earlier, made.get()) ? *made.release() : *earlier;
  }

 private:
  std::atomic<T*> made_{nullptr};
};

// The type of a member that only some platforms have.
struct Absent {};
template <bool is_present, typename T>
using OnlyIf = std::conditional_t<is_present, T, Absent>;

// Gives a variable another value for a scope.
template <typename T>
class ScopedValue : Pinned {
 public:
  ScopedValue(T& variable, std::type_identity_t<T> value) : variable_(variable), old_(std::exchange(variable, value)) {}
  ~ScopedValue() { variable_ = old_; }

 private:
  T& variable_;
  T old_;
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
