// Reaches every thread of the process, through the lists that glibc describes to debuggers. A signal would miss the
// threads that block it and interrupt system calls, and /proc may not be there.
#pragma once

#include <array>
#include <optional>

#include "base/function_ref.h"
#include "link/scope.h"
#include "os/libc_lock.h"

namespace dlgraft::runtime {

class HostThreads {
 public:
  // Nothing if there are other threads, and this libc keeps them in a way that is not known here.
  static std::optional<HostThreads> find(link::Objects host_scope);

  // No thread's memory goes away meanwhile. `visit` gets thread pointers, and must not start or join a thread.
  void for_each(FunctionRef<void(Address)> visit) const;

 private:
  struct List {
    List* next;
    List* previous;
  };

  // As they lie in glibc 2.34 and later.
  struct Lists {
    List with_own_stacks;
    List with_given_stacks;
    List cached_stacks;
    size_t cached_size;
    uintptr_t in_flight;
    os::LibcLock lock;
  };

  static std::optional<HostThreads> find_in_static_host();

  std::array<const List*, 2> lists_{};
  os::LibcLock* lock_ = nullptr;  // null where the caller is the only thread
  size_t link_offset_ = 0;        // of a List within a thread's descriptor
};

}  // namespace dlgraft::runtime
