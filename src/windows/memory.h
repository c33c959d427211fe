// Memory that may refuse a read, for following the pointers and the tables of a DLL.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace dlgraft::windows {

class Memory {
 public:
  // False, with `out` unchanged, if any of the range cannot be read.
  virtual bool copy(uint64_t position, void* out, size_t size) const = 0;

  template <typename T>
  std::optional<T> read(uint64_t position) const {
    T value;
    if (!copy(position, &value, sizeof(T))) return std::nullopt;
    return value;
  }

  // What can be read of a string, up to a length that suits a message.
  std::string text_at(uint64_t position) const {
    constexpr size_t longest = 4096;
    std::string text;
    for (char letter = 0; text.size() < longest && copy(position + text.size(), &letter, 1) && letter != 0;)
      text += letter;
    return text;
  }

 protected:
  ~Memory() = default;
};

}  // namespace dlgraft::windows
