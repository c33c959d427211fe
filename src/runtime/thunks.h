// Small stubs that give one function many identities: each jumps to its target with a scratch register (r11, x16)
// pointing at its own arch::ThunkData. Their code is written once, before it becomes executable.
#pragma once

#include <utility>

#include "arch/native.h"
#include "base/result.h"

namespace dlgraft::runtime {

class Thunk {
 public:
  // Fails where the system forbids executable memory that no file backs.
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

// The thunks that are not in use. State::table_mutex guards it.
class ThunkPool {
 public:
  Result<arch::ThunkData*> take();
  void release(arch::ThunkData* data);

 private:
  Result<void> add_pages();

  arch::ThunkData* first_free_ = nullptr;  // linked through `context`
  size_t built_in_taken_ = 0;
};

}  // namespace dlgraft::runtime
