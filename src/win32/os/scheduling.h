// Starting threads, and saying where and how eagerly they run. A thread is named by the kernel's id for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dlgraft::os {

// Nobody joins it. Its stack is no smaller than `stack_size`, nor than the host's default.
Result<void> start_detached_thread(void* (*routine)(void*), void* argument, size_t stack_size);
[[noreturn]] void end_this_thread();
void yield_processor();

// The processors that a thread may run on, in rising order.
std::vector<uint32_t> allowed_processors(uint32_t thread);
Result<void> set_allowed_processors(uint32_t thread, std::span<const uint32_t> processors);
uint32_t current_processor();
std::vector<uint32_t> threads_of_this_process();

// False once it has ended.
bool is_running(uint32_t thread);
// Whether it waits in a system call.
bool is_asleep(uint32_t thread);
// Has `handler` run on that thread, with its ucontext_t. The first call takes a real-time signal that the host does
// not use, and fixes the handler. Calls must not overlap.
Result<void> interrupt_thread(uint32_t thread, void (*handler)(void* signal_context));

int niceness_of(uint32_t thread);
Result<void> set_niceness(uint32_t thread, int niceness);
// As debuggers show it. It is cut to 15 bytes.
Result<void> set_thread_name(uint32_t thread, std::string_view name);

}  // namespace dlgraft::os
