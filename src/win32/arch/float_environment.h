// The calling thread's floating-point modes and flags, without libm.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace dlgraft::arch {

struct FloatEnvironment {
  enum class Rounding : uint8_t { nearest, down, up, toward_zero };
  // From the lowest bit: inexact, underflow, overflow, division by zero, invalid.
  static constexpr uint32_t all_exceptions = 0x1f;
  // For each of those, its bit in a register.
  using ExceptionBits = std::array<uint8_t, 5>;

  uint32_t raised = 0;
  uint32_t trapped = 0;  // a processor may be unable to trap
  Rounding rounding = Rounding::nearest;
  bool flushes_denormals = false;

  static constexpr uint32_t from_register(uint64_t value, const ExceptionBits& bits) {
    uint32_t exceptions = 0;
    for (size_t index = 0; index < bits.size(); ++index)
      exceptions |= static_cast<uint32_t>(value >> bits[index] & 1) << index;
    return exceptions;
  }

  static constexpr uint32_t to_register(uint32_t exceptions, const ExceptionBits& bits) {
    uint32_t value = 0;
    for (size_t index = 0; index < bits.size(); ++index) value |= (exceptions >> index & 1) << bits[index];
    return value;
  }
};

FloatEnvironment float_environment();
void set_float_environment(const FloatEnvironment& environment);

}  // namespace dlgraft::arch
