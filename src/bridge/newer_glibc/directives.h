// The syntax that the formats of printf, scanf and strftime share.
#pragma once

#include <algorithm>
#include <climits>
#include <cstdint>
#include <string_view>

namespace dlgraft::bridge {

template <typename Char>
bool is_one_of(Char letter, std::string_view letters) {
  return std::find(letters.begin(), letters.end(), letter) != letters.end();
}

// Zero if there are no digits, and at most INT_MAX.
template <typename Char>
int take_decimal(const Char*& next) {
  int64_t number = 0;
  for (; *next >= '0' && *next <= '9'; ++next) number = std::min<int64_t>(number * 10 + (*next - '0'), INT_MAX);
  return static_cast<int>(number);
}

// The size of the argument that a length modifier stands for: 4 without one, and 16 for "ll" and "L".
// `word_letters` are the other modifiers that mean a word.
template <typename Char>
int take_length(const Char*& next, std::string_view word_letters) {
  if (*next == 'w') {
    const bool is_fast = *++next == 'f';
    const int size = take_decimal(next += is_fast) / 8;
    return is_fast && size > 1 ? 8 : size;
  }
  if (*next == 'h') return *++next == 'h' ? (++next, 1) : 2;
  if (*next == 'l') return *++next == 'l' ? (++next, 16) : 8;
  if (is_one_of(*next, "Lq")) return ++next, 16;
  return is_one_of(*next, word_letters) ? (++next, 8) : 4;
}

}  // namespace dlgraft::bridge
