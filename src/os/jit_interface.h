// gdb's interface for generated code: a list of object files in memory, and a function on which gdb keeps a breakpoint.
#pragma once

#include <vector>

#include "base/lifetime.h"

namespace dlgraft::os {

// Tells by gdb's breakpoint on __jit_debug_register_code, and so makes no system call.
bool is_jit_debugger_attached();

// An object file that is on gdb's list for as long as this exists. One thread at a time may make or destroy these.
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
