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

int niceness_of(uint32_t thread);
Result<void> set_niceness(uint32_t thread, int niceness);
// As debuggers show it. It is cut to 15 bytes.
Result<void> set_thread_name(uint32_t thread, std::string_view name);

}  // namespace dlgraft::os
