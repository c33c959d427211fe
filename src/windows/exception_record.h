#pragma once

#include <cstdint>

namespace dlgraft::windows {

// EXCEPTION_RECORD.
struct ExceptionRecord {
  static constexpr uint32_t most_parameters = 15;

  uint32_t code = 0;
  uint32_t flags = 0;
  ExceptionRecord* cause = nullptr;
  uint64_t address = 0;
  uint32_t parameter_count = 0;
  uint64_t parameters[most_parameters] = {};

  bool has(uint32_t flag) const { return (flags & flag) != 0; }
  bool is(uint32_t expected_code, uint32_t least_parameters) const {
    return code == expected_code && parameter_count >= least_parameters;
  }
};

}  // namespace dlgraft::windows
