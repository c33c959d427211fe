// Threads that a DLL starts.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dlgraft::win32 {

inline constexpr uint32_t CREATE_SUSPENDED = 0x4;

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
uint32_t count_processors();
uint64_t thread_affinity(uint32_t id);
// These fail by setting the last error. The processor is a PROCESSOR_NUMBER, and `previous` may be null.
bool set_thread_affinity(uint32_t id, uint64_t mask);
bool set_ideal_processor(void* thread, const uint16_t* processor, uint16_t* previous);
// ExitProcess.
[[noreturn]] void exit_process(uint32_t exit_code);

}  // namespace dlgraft::win32
