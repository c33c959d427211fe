#pragma once

#include <atomic>

#include "platform/windows/system.h"

namespace dlgraft::windows {

// A word in each thread, zero at first. MinGW's thread_local would allocate, and be gone before a thread's last
// DllMain.
class ThreadWord : Pinned {
 public:
  uintptr_t get() const {
    const DWORD error = GetLastError();
    const DWORD index = index_;
    const Address value = index != TLS_OUT_OF_INDEXES ? address_of(TlsGetValue(index)) : Address();
    SetLastError(error);
    return value.value;
  }

  // It does nothing in a process that has no slot left.
  void set(uintptr_t value) {
    if (DWORD none = TLS_OUT_OF_INDEXES; index_ == none) {
      if (const DWORD index = TlsAlloc(); !index_.compare_exchange_strong(none, index)) TlsFree(index);
    }
    TlsSetValue(index_, pointer_to(Address(value)));
  }

 private:
  std::atomic<DWORD> index_{TLS_OUT_OF_INDEXES};
};

}  // namespace dlgraft::windows
