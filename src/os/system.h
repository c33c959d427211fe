// Facts about the machine and the user, and the process-wide acts that loaded code may ask for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"

namespace dlgraft::os {

// In bytes.
struct MachineMemory {
  uint64_t total = 0;
  uint64_t available = 0;
  uint64_t total_swap = 0;
  uint64_t free_swap = 0;
};
MachineMemory machine_memory();

struct ProcessMemory {
  uint64_t mapped = 0;
  uint64_t peak_mapped = 0;
  uint64_t resident = 0;
  uint64_t peak_resident = 0;
  uint64_t private_data = 0;
  uint64_t lock_limit = 0;
  uint64_t page_faults = 0;
};
ProcessMemory process_memory();

struct ProcessorCache {
  uint8_t level = 0;
  bool holds_code = false;
  bool holds_data = false;
  uint8_t ways = 0;
  uint16_t line_size = 0;
  uint32_t size = 0;
  uint32_t first_sharer = 0;  // the lowest processor that uses it
};
struct ProcessorPlace {
  uint32_t core = 0;  // the lowest processor on the same core
  uint32_t package = 0;
  std::vector<ProcessorCache> caches = {};
};
ProcessorPlace place_of_processor(uint32_t processor);

std::string machine_name();
std::optional<std::string> login_name();
bool is_being_traced();
Result<void> random_bytes(std::span<std::byte> buffer);

// Null removes it.
Result<void> set_environment_variable(const char* name, const char* value);
// Neither exit handlers nor destructors run.
[[noreturn]] void end_process_at_once(int status);

}  // namespace dlgraft::os
