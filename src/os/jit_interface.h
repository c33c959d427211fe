// gdb's interface for generated code: a list of object files in memory, and a function on which gdb keeps a breakpoint.
#pragma once

#include <vector>

#include "base/lifetime.h"

namespace dlgraft::os {

// By that breakpoint, and so without a system call.
bool is_jit_debugger_attached();

// On the list while it lasts. One thread at a time may make or destroy these.
class JitSymbolFile : Pinned {
 public:
  struct Entry {
    Entry* next;
    Entry* previous;
    const std::byte* start;
    uint64_t size;
  };

  explicit JitSymbolFile(std::vector<std::byte> file);
  ~JitSymbolFile();

 private:
  std::vector<std::byte> file_;
  Entry entry_;
};

}  // namespace dlgraft::os
