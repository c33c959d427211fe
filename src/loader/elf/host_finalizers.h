// At exit, the system loader may finalise a library of the host's before it finalises dlgraft, whose images still use
// that library. This class hooks the library's DT_FINI_ARRAY, so that those images are finalised first. It costs
// nothing until the process exits.
#pragma once

#include <forward_list>

#include "loader/elf/host_library.h"
#include "runtime/thunks.h"

namespace dlgraft::loader {

class HostFinalizers {
 public:
  // For a library that has been bound. It needs the loader's lock.
  void note_user(const Library& user);
  // Before a library's initialisers. It needs no lock, and may call malloc.
  void add_exit_handler();

 private:
  // Replaces the entry of a host library's DT_FINI_ARRAY that runs first.
  struct Hook {
    void (*run)(uint64_t, uint64_t, uint64_t, const Hook*);
    const HostLibrary* library;
    Address finalizer;
    runtime::Thunk thunk = {};
  };

  static void add_hooks();
  Result<void> add_hook(const HostLibrary& library);

  std::forward_list<Hook, arena::Allocator<Hook>> hooks_;
  std::atomic<bool> is_needed_{false};
  std::atomic<bool> has_exit_handler_{false};
};

}  // namespace dlgraft::loader
