// A DLL whose sections lie in memory at their proper distances: mapped by a load, or copied for a report.
#pragma once

#include "arch/architecture.h"
#include "base/lifetime.h"
#include "link/source.h"
#include "pe/directories.h"
#include "pe/exports.h"

namespace dlgraft::link {

// With `wanted`, the image must be for that CPU.
Result<pe::Headers> read_pe_headers(const Source& source, const arch::Architecture* wanted);
// Fails for a program.
Result<void> check_may_be_opened(const pe::Headers& headers);

// False for a section that stays zero.
inline bool is_copied(const pe::Section& section) { return section.file_size != 0 && !section.is_debug_information(); }
// Into headers.image_size bytes of zeroed memory.
Result<void> copy_sections(const Source& source, const pe::Headers& headers, std::byte* memory);

// Read the tables before base relocations are applied.
struct DllImage : Pinned {
  // `memory` is as copy_sections() has filled it.
  DllImage(pe::Headers headers, const std::byte* memory) : image(std::move(headers), memory) {}

  // These two are all that the dependency graph needs.
  Result<void> read_exports_and_imports();
  // The rest.
  Result<void> read_directories();

  pe::Image image;
  pe::Exports exports;
  std::vector<pe::ImportedDll> imports;
  std::optional<pe::Tls> tls;
  Bytes exception_table;
  LinkAddress security_cookie;
};

}  // namespace dlgraft::link
