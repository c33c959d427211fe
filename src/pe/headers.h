// The headers and the section table of a PE32+ file, checked.
#pragma once

#include <array>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "pe/format.h"

namespace dlgraft::pe {

struct Section {
  std::string name;
  LinkAddress address;
  uint32_t size = 0;  // in memory
  FileOffset file_offset;
  uint32_t file_size = 0;  // at most `size`; the rest is zero
  uint32_t characteristics = 0;

  bool is_writable() const { return (characteristics & SectionHeader::write) != 0; }
  bool is_executable() const { return (characteristics & SectionHeader::execute) != 0; }
  // DWARF, which MinGW leaves in its DLLs under long names, and which no running code reads.
  bool is_debug_information() const {
    return (characteristics & SectionHeader::discardable) != 0 && (name.starts_with('/') || name.starts_with(".debug"));
  }
};

struct Headers {
  Machine machine = Machine::x64;  // or arm64
  bool is_dll = false;
  bool is_relocatable = false;
  uint64_t image_base = 0;  // where it was linked to lie
  LinkAddress image_base_field;
  uint32_t image_size = 0;
  uint32_t headers_size = 0;
  uint32_t section_alignment = 0;
  LinkAddress entry_point;  // zero, or inside an executable section
  FileOffset symbol_table;  // these two are unchecked
  uint32_t symbol_count = 0;
  std::vector<Section> sections;  // in order, apart, after the headers, and inside both image and file
  std::array<DataDirectory, max_directories> directories{};  // unchecked

  DataDirectory directory(Directory which) const { return directories[static_cast<size_t>(which)]; }
  // Null if no section holds `address`.
  const Section* section_at(LinkAddress address) const;
  bool is_code(LinkAddress address) const;
};

// Whether a file that starts with these bytes is for this reader to judge.
inline bool looks_like_pe(Bytes start) { return start.as_text().starts_with("MZ"); }

// How many of a file's first bytes read_headers() needs, as far as `start` tells. Ask again after reading more.
size_t headers_extent(Bytes start);

// `start` is the first part of a file of `file_size` bytes. A 32-bit or .NET image is refused as such.
Result<Headers> read_headers(Bytes start, uint64_t file_size);

// "x86-64", "aarch64", "x86" and so on.
std::string machine_name(Machine machine);

}  // namespace dlgraft::pe
