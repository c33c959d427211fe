#pragma once

#include <cstring>

#include "support/dlls.h"

namespace dlgraft::test {

// A fixture's file, to be changed.
struct DllFile {
  static constexpr size_t machine = 4, characteristics = 22, magic = 24, entry_point = 40, image_base = 48;
  static constexpr size_t image_size = 80, directories = 136, sections = 264;
  static constexpr size_t imports = 1, relocations = 5, tls = 9, clr = 14;

  explicit DllFile(const char* name) : bytes(read_file(dll_path(name))) {}

  template <typename T = uint32_t>
  T get(size_t offset) const {
    T value;
    std::memcpy(&value, &bytes.at(offset), sizeof(T));
    return value;
  }
  template <typename T>
  void set(size_t offset, T value) {
    std::memcpy(&bytes.at(offset), &value, sizeof(T));
  }
  size_t header(size_t field) const { return get(0x3c) + field; }
  size_t offset_of_directory(size_t index) const {
    const uint32_t address = get(header(directories + 8 * index));
    size_t section = header(sections);
    while (address - get(section + 12) >= get(section + 8)) section += 40;
    return get(section + 20) + address - get(section + 12);
  }
  DllFailure failure() const {
    return failure_of([&] { return load_bytes(bytes, "changed.dll"); });
  }

  std::string bytes;
};

}  // namespace dlgraft::test
