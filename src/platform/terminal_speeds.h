// Linux names a terminal's speed by a code in c_cflag. So did every C library, until glibc 2.42 made speed_t the rate.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace dlgraft::platform {

inline constexpr uint32_t speed_code_bits = 0010017;
inline constexpr unsigned input_speed_shift = 16;
// This code says that the rate is in a field of its own. Those after it go on where 15 has left off.
inline constexpr uint32_t other_speed_code = 0010000;

inline constexpr uint32_t terminal_rates[] = {0,       50,      75,      110,     134,     150,     200,    300,
                                              600,     1200,    1800,    2400,    4800,    9600,    19200,  38400,
                                              57600,   115200,  230400,  460800,  500000,  576000,  921600, 1000000,
                                              1152000, 1500000, 2000000, 2500000, 3000000, 3500000, 4000000};

inline std::optional<uint32_t> rate_of_speed_code(uint32_t code) {
  if ((code & ~speed_code_bits) != 0 || code == other_speed_code) return std::nullopt;
  return terminal_rates[code < 16 ? code : code - other_speed_code + 15];
}

inline std::optional<uint32_t> speed_code_of_rate(uint32_t rate) {
  const auto index = static_cast<uint32_t>(std::ranges::find(terminal_rates, rate) - terminal_rates);
  if (index == std::size(terminal_rates)) return std::nullopt;
  return index < 16 ? index : index - 15 + other_speed_code;
}

}  // namespace dlgraft::platform
