// Makes allocations and system calls fail, by standing in for libc's functions in the whole process.
#pragma once

#include <cstddef>

namespace dlgraft::test {

// A sanitizer stands in for the same functions, and needs more address space than any cap would leave.
// It is no constant, since a sanitized suite has objects of the plain build.
extern const bool is_sanitized;

enum class Call { allocation, system_call };

struct Fault {
  Call kind;
  size_t index;     // how many calls of that kind succeed first
  bool is_lasting;  // all later ones fail too
};

// For a process with one thread.
void start_injecting(Fault fault);
// The name of the first function that failed. Null if there were too few calls.
const char* stop_injecting();

// What has been allocated and not freed.
size_t heap_bytes();

}  // namespace dlgraft::test
