// AddressSanitizer and ThreadSanitizer have to be told when a thread changes stacks. Without them this does nothing.
#pragma once

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#elif defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#endif

#include "base/lifetime.h"
#include "os/memory.h"

namespace dlgraft::os {

// It stands for the calling thread's own stack, unless it adopts another.
class SanitizedStack : Pinned {
 public:
#if defined(__SANITIZE_ADDRESS__)
  ~SanitizedStack() { __asan_unpoison_memory_region(adopted_.data(), adopted_.size()); }
  void adopt(MemoryRange memory) { adopted_ = memory; }
  void enter(void* low, void* high) {
    __sanitizer_start_switch_fiber(&kept_frames, low, address_of(high) - address_of(low));
  }
  static void arrive() { __sanitizer_finish_switch_fiber(kept_frames, nullptr, nullptr); }

 private:
  static inline thread_local void* kept_frames = nullptr;
  MemoryRange adopted_;
#elif defined(__SANITIZE_THREAD__)
  ~SanitizedStack() {
    if (is_adopted_) __tsan_destroy_fiber(fiber_);
  }
  void adopt(MemoryRange) {
    fiber_ = __tsan_create_fiber(0);
    is_adopted_ = true;
  }
  [[gnu::always_inline]] void enter(void*, void*) { __tsan_switch_to_fiber(fiber_, 0); }
  static void arrive() {}

 private:
  void* fiber_ = __tsan_get_current_fiber();
  bool is_adopted_ = false;
#else
  void adopt(MemoryRange) {}
  // Just before the change, and just after it.
  void enter(void* /*low*/, void* /*high*/) {}
  static void arrive() {}
#endif
};

}  // namespace dlgraft::os
