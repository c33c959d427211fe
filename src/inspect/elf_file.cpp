#include "inspect/elf_file.h"

#include <gelf.h>

#include <algorithm>

namespace dlgraft::inspect {
namespace {

Section read_section(Elf* elf, size_t index, size_t names) {
  GElf_Shdr header{};
  if (gelf_getshdr(elf_getscn(elf, index), &header) == nullptr) return {};
  const char* const name = elf_strptr(elf, names, header.sh_name);
  return {.name = name != nullptr ? name : "",
          .type = header.sh_type,
          .flags = header.sh_flags,
          .address = LinkAddress(header.sh_addr),
          .offset = FileOffset(header.sh_offset),
          .size = header.sh_size,
          .entry_size = header.sh_entsize,
          .link = header.sh_link};
}

// .tbss has an address, but shares it with what follows.
bool takes_addresses(const Section& section) {
  const bool is_tls_zeros = (section.flags & SHF_TLS) != 0 && section.type == SHT_NOBITS;
  return (section.flags & SHF_ALLOC) != 0 && section.size != 0 && !is_tls_zeros;
}

}  // namespace

Result<ElfFile> ElfFile::open(std::span<std::byte> file) {
  elf_version(EV_CURRENT);
  ElfFile opened(Handle(elf_memory(reinterpret_cast<char*>(file.data()), file.size()), elf_end));
  Elf* const elf = opened.handle();
  if (elf == nullptr || elf_kind(elf) != ELF_K_ELF) return bad_image("its ELF header is damaged");
  size_t count = 0;
  size_t names = 0;
  if (elf_getshdrnum(elf, &count) != 0) count = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) names = 0;
  for (size_t index = 0; index < count; ++index) opened.sections_.push_back(read_section(elf, index, names));
  for (const Section& section : opened.sections_) {
    if (takes_addresses(section)) opened.by_address_.push_back(&section);
  }
  std::ranges::stable_sort(opened.by_address_, {}, &Section::address);
  return opened;
}

const Section* ElfFile::section_at(LinkAddress address) const {
  const auto after = std::ranges::upper_bound(by_address_, address, {}, &Section::address);
  if (after == by_address_.begin()) return nullptr;
  return address - after[-1]->address < after[-1]->size ? after[-1] : nullptr;
}

const Section* ElfFile::section_named(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found != sections_.end() ? &*found : nullptr;
}

}  // namespace dlgraft::inspect
