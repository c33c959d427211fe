// The locks that live in a DLL's own memory, at Windows' sizes.
#pragma once

#include "win32/os/futex.h"
#include "win32/types.h"

namespace dlgraft::win32 {

// WaitOnAddress.
bool wait_on_address(const void* address, const void* unwanted, SIZE_T size, os::Deadline deadline);

// CRITICAL_SECTION. Programs read the owner and the recursion count, so those are where Windows has them.
class CriticalSection {
 public:
  constexpr CriticalSection() = default;
  constexpr explicit CriticalSection(DWORD spin_count) : spin_count_(spin_count & 0xffffff) {}

  void lock();
  bool try_lock();
  void unlock();
  DWORD exchange_spin_count(DWORD count) { return static_cast<DWORD>(spin_count_.exchange(count)); }

 private:
  enum State : uint32_t { free = 0xffffffff, held = 0xfffffffe, contended = 0xfffffffa };

  [[maybe_unused]] intptr_t debug_info_ = -1;
  os::FutexWord state_{free};
  LONG recursion_count_ = 0;
  std::atomic<uint64_t> owner_{0};
  [[maybe_unused]] HANDLE semaphore_ = nullptr;
  std::atomic<ULONG_PTR> spin_count_{0};
};
static_assert(sizeof(CriticalSection) == 40);

}  // namespace dlgraft::win32
