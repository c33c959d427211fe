// The fields of an image's bytes, for a test to change.
#pragma once

#include <elf.h>

#include <string>

namespace dlgraft::test {

template <typename T>
T& at(std::string& image, size_t offset) {
  return *reinterpret_cast<T*>(&image.at(offset));
}

inline Elf64_Phdr& segment(std::string& image, uint32_t type) {
  Elf64_Phdr* header = &at<Elf64_Phdr>(image, at<Elf64_Ehdr>(image, 0).e_phoff);
  while (header->p_type != type) ++header;
  return *header;
}

inline Elf64_Dyn& dynamic_entry(std::string& image, int64_t wanted) {
  Elf64_Dyn* entry = &at<Elf64_Dyn>(image, segment(image, PT_DYNAMIC).p_offset);
  while (entry->d_tag != wanted) ++entry;
  return *entry;
}

// In a synthetic library, addresses are offsets.
inline uint64_t& tag(std::string& image, int64_t wanted) { return dynamic_entry(image, wanted).d_un.d_val; }

}  // namespace dlgraft::test
