// Small stubs that give one function many identities: each jumps to its target with a scratch register (r11, x16)
// pointing at its own arch::ThunkData. Their code is never writable while it is executable.
#pragma once

#include <atomic>
#include <span>
#include <utility>

#include "arch/native.h"
#include "base/result.h"

namespace dlgraft::runtime {

class Thunk {
 public:
  // Fails only for want of memory, or where the system leaves no way to map dlgraft's own code again.
  static Result<Thunk> make(Address target, void* context);

  Thunk() = default;
  Thunk(Thunk&& other) noexcept : data_(std::exchange(other.data_, nullptr)) {}
  Thunk& operator=(Thunk&& other) noexcept {
    std::swap(data_, other.data_);
    return *this;
  }
  ~Thunk();

  explicit operator bool() const { return data_ != nullptr; }
  Address address() const;
  // Safe while other threads call it.
  void retarget(Address target);

 private:
  arch::ThunkData* data_ = nullptr;
};

// The thunks that are not in use.
class ThunkPool {
 public:
  // These two need State::table_mutex. The first gives null if none is left.
  arch::ThunkData* take();
  void release(arch::ThunkData* data);

  // Adds a block, unless another thread does meanwhile. The caller must not hold the mutex.
  Result<void> grow();
  // Lets new blocks be mapped through a memfd, for a load whose options allow that. Thunks serve the whole process, so
  // it stays allowed.
  void allow_memfd() { may_use_memfd_.store(true, std::memory_order_relaxed); }

 private:
  arch::ThunkData* first_free_ = nullptr;  // linked through `context`
  size_t built_in_taken_ = 0;
  std::span<arch::ThunkData> never_taken_;  // of the newest block
  std::atomic<bool> may_use_memfd_{false};
};

}  // namespace dlgraft::runtime
