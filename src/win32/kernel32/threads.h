// Threads that a DLL starts.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dlgraft::win32 {

struct ThreadStart {
  void* routine = nullptr;  // Windows code: DWORD (void* argument)
  void* argument = nullptr;
  size_t stack_size = 0;  // at least
  bool suspended = false;
};

// CreateThread: a handle, or null with the last error set. `id` may be null.
void* create_thread(const ThreadStart& start, uint32_t* id);
// ExitThread. As on Windows, no frame is unwound.
[[noreturn]] void exit_thread(uint32_t exit_code);
// ExitProcess.
[[noreturn]] void exit_process(uint32_t exit_code);

}  // namespace dlgraft::win32
