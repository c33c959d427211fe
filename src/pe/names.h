// The names of DLLs, in which letter case does not matter.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace dlgraft::pe {

constexpr char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

inline std::string lower_case(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) letter = lower_case(letter);
  return lower;
}

inline bool same_name(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return lower_case(x) == lower_case(y); });
}

}  // namespace dlgraft::pe
