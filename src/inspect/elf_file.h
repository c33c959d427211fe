// What only an ELF file's section headers tell, through libelf. Any class, byte order and CPU will do.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/result.h"
#include "base/units.h"

struct Elf;

namespace dlgraft::inspect {

struct Section {
  std::string_view name;
  uint32_t type = 0;   // SHT_*
  uint64_t flags = 0;  // SHF_*
  LinkAddress address;
  FileOffset offset;
  uint64_t size = 0;
  uint64_t entry_size = 0;
  uint32_t link = 0;
};

class ElfFile {
 public:
  // `file` is all of it, and must outlive the result. libelf may write there.
  static Result<ElfFile> open(std::span<std::byte> file);

  // By index, the null section included. None where the headers were stripped or cut off. The ranges are not proven.
  std::span<const Section> sections() const { return sections_; }
  // These give null if there is none. The first considers only sections that take up addresses.
  const Section* section_at(LinkAddress address) const;
  const Section* section_named(std::string_view name) const;

  Elf* handle() const { return elf_.get(); }

 private:
  using Handle = std::unique_ptr<Elf, int (*)(Elf*)>;
  explicit ElfFile(Handle elf) : elf_(std::move(elf)) {}

  Handle elf_;
  std::vector<Section> sections_;
  std::vector<const Section*> by_address_;
};

}  // namespace dlgraft::inspect
