// What the kernel counts about the machine and this process. A figure is zero where /proc is out of reach.
#pragma once

#include <cstdint>
#include <optional>

namespace dlgraft::os {

// In nanoseconds, summed over the processors.
struct MachineTimes {
  uint64_t user = 0, kernel = 0, idle = 0;
};
std::optional<MachineTimes> machine_times();

struct MachineLoad {
  uint64_t promised_bytes = 0, promise_limit = 0, cached_bytes = 0, kernel_bytes = 0;
  uint32_t open_files = 0, threads = 0;
};
MachineLoad machine_load();

struct Transfers {
  uint64_t reads = 0, writes = 0, bytes_read = 0, bytes_written = 0;
};
std::optional<Transfers> transfers_of_process();

uint32_t parent_process_id();

}  // namespace dlgraft::os
