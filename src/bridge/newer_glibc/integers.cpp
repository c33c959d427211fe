// C23's integer functions. Since glibc 2.38 the strtol family takes "0b" too, under new names.
#include <bit>
#include <limits>

#include "bridge/common.h"
#include "bridge/newer_glibc/integers.h"

namespace dlgraft::bridge::newer {

// Digits are the same in every locale.
#define BRIDGED_PARSER(name, Integer, Char)                                                 \
  BRIDGED_SINCE(2.38, Integer, __isoc23_##name, (const Char* text, Char** end, int base)) { \
    return parse_integer<Integer>(text, end, base, Binary::with_prefix);                    \
  }
#define BRIDGED_PARSERS(prefix, Char)                                          \
  BRIDGED_PARSER(prefix##tol, long, Char)                                      \
  BRIDGED_PARSER(prefix##toul, unsigned long, Char)                            \
  BRIDGE_ALIAS_SINCE(2.38, __isoc23_##prefix##toll, __isoc23_##prefix##tol)    \
  BRIDGE_ALIAS_SINCE(2.38, __isoc23_##prefix##toimax, __isoc23_##prefix##tol)  \
  BRIDGE_ALIAS_SINCE(2.38, __isoc23_##prefix##tol_l, __isoc23_##prefix##tol)   \
  BRIDGE_ALIAS_SINCE(2.38, __isoc23_##prefix##toll_l, __isoc23_##prefix##tol)  \
  BRIDGE_ALIAS_SINCE(2.38, __isoc23_##prefix##toull, __isoc23_##prefix##toul)  \
  BRIDGE_ALIAS_SINCE(2.38, __isoc23_##prefix##toumax, __isoc23_##prefix##toul) \
  BRIDGE_ALIAS_SINCE(2.38, __isoc23_##prefix##toul_l, __isoc23_##prefix##toul) \
  BRIDGE_ALIAS_SINCE(2.38, __isoc23_##prefix##toull_l, __isoc23_##prefix##toul)
BRIDGED_PARSERS(str, char)
BRIDGED_PARSERS(wcs, wchar_t)

BRIDGED_SINCE(2.42, unsigned, uabs, (int value)) {
  return value < 0 ? 0 - static_cast<unsigned>(value) : static_cast<unsigned>(value);
}
BRIDGED_SINCE(2.42, unsigned long, ulabs, (long value)) {
  return value < 0 ? 0 - static_cast<unsigned long>(value) : static_cast<unsigned long>(value);
}
BRIDGE_ALIAS_SINCE(2.42, ullabs, ulabs)
BRIDGE_ALIAS_SINCE(2.42, uimaxabs, ulabs)
BRIDGE_ALIAS_SINCE(2.43, umaxabs, ulabs)

// ---- <stdbit.h> ----

// Of the bit that ends a run, from one. Zero if the run is all that there is.
template <typename T>
int position_after(int run) {
  return run == std::numeric_limits<T>::digits ? 0 : run + 1;
}

#define BRIDGED_BITS_OF(Returned, name, T, suffix, result) \
  BRIDGED_SINCE(2.39, Returned, stdc_##name##_##suffix, (T value)) { return static_cast<Returned>(result); }
#define BRIDGED_BITS(T, suffix)                                                                        \
  BRIDGED_BITS_OF(unsigned, leading_zeros, T, suffix, std::countl_zero(value))                         \
  BRIDGED_BITS_OF(unsigned, leading_ones, T, suffix, std::countl_one(value))                           \
  BRIDGED_BITS_OF(unsigned, trailing_zeros, T, suffix, std::countr_zero(value))                        \
  BRIDGED_BITS_OF(unsigned, trailing_ones, T, suffix, std::countr_one(value))                          \
  BRIDGED_BITS_OF(unsigned, first_leading_zero, T, suffix, position_after<T>(std::countl_one(value)))  \
  BRIDGED_BITS_OF(unsigned, first_leading_one, T, suffix, position_after<T>(std::countl_zero(value)))  \
  BRIDGED_BITS_OF(unsigned, first_trailing_zero, T, suffix, position_after<T>(std::countr_one(value))) \
  BRIDGED_BITS_OF(unsigned, first_trailing_one, T, suffix, position_after<T>(std::countr_zero(value))) \
  BRIDGED_BITS_OF(unsigned, count_zeros, T, suffix, std::popcount(static_cast<T>(~value)))             \
  BRIDGED_BITS_OF(unsigned, count_ones, T, suffix, std::popcount(value))                               \
  BRIDGED_BITS_OF(bool, has_single_bit, T, suffix, std::has_single_bit(value))                         \
  BRIDGED_BITS_OF(unsigned, bit_width, T, suffix, std::bit_width(value))                               \
  BRIDGED_BITS_OF(T, bit_floor, T, suffix, std::bit_floor(value))                                      \
  BRIDGED_BITS_OF(T, bit_ceil, T, suffix, value <= 1 ? 1 : std::bit_floor(static_cast<T>(value - 1)) * 2UL)
BRIDGED_BITS(unsigned char, uc)
BRIDGED_BITS(unsigned short, us)
BRIDGED_BITS(unsigned, ui)
BRIDGED_BITS(unsigned long, ul)
BRIDGED_BITS(unsigned long long, ull)

}  // namespace dlgraft::bridge::newer
