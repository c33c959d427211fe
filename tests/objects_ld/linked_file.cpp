#include "objects_ld/linked_file.h"

#include <stdexcept>

#include "base/text.h"

namespace dlgraft::test {
namespace {

using arch::RelocationKind;

template <typename T>
T read_at(std::string_view bytes, uint64_t offset = 0) {
  return Bytes(bytes).read<T>(offset).value();
}

std::vector<uint64_t> values_of(const std::multimap<std::string, uint64_t>& map, const std::string& key) {
  std::vector<uint64_t> values;
  for (auto [entry, end] = map.equal_range(key); entry != end; ++entry) values.push_back(entry->second);
  return values;
}

}  // namespace

LinkedFile::LinkedFile(std::string bytes, const arch::Architecture& architecture, const FixedImports& fixed_imports)
    : bytes_(std::move(bytes)), architecture_(architecture) {
  const auto header = read_at<Elf64_Ehdr>(bytes_);
  for (size_t index = 0; index < header.e_shnum; ++index)
    sections_.push_back({read_at<Elf64_Shdr>(bytes_, header.e_shoff + index * sizeof(Elf64_Shdr)), {}});
  for (Section& section : sections_) {
    section.name = &bytes_.at(sections_.at(header.e_shstrndx).sh_offset + section.sh_name);
    if (section.name == ".got") got_ = section.sh_addr;
  }
  for (const Section& section : sections_) {
    // x86-64 counts from the slots of the PLT, where a file keeps those apart.
    if (section.name == ".got.plt" && header.e_machine == EM_X86_64) got_ = section.sh_addr;
    if (section.sh_type == SHT_RELA) read_relocations(section, fixed_imports);
    const uint64_t end = section.sh_addr + section.sh_size;
    const uint64_t step = header.e_machine == EM_X86_64 ? 8 : 4;
    for (uint64_t at = section.sh_addr; section.name.starts_with(".plt") && at < end; at += step) {
      if (const auto slot = slot_of_stub(at, end)) stubs_[at] = *slot;
    }
  }
  for (const Section& section : sections_) {
    for (uint64_t at = 0; section.name.starts_with(".got") && at < section.sh_size; at += sizeof(uint64_t))
      slots_by_meaning_.emplace(meaning_of_word(section.sh_addr + at), section.sh_addr + at);
  }
  for (const auto& [stub, slot] : stubs_) stubs_by_meaning_.emplace(meaning_of_word(slot), stub);
}

std::string_view LinkedFile::contents_at(uint64_t address, uint64_t size) const {
  for (const Section& section : sections_) {
    if ((section.sh_flags & SHF_ALLOC) != 0 && section.sh_type != SHT_NOBITS && address >= section.sh_addr &&
        fits(address - section.sh_addr, size, section.sh_size)) {
      return std::string_view(bytes_).substr(section.sh_offset + address - section.sh_addr, size);
    }
  }
  throw std::runtime_error(concat("no section has ", size, " bytes at ", Hex{address}));
}

int64_t LinkedFile::offset_from_thread_pointer() const {
  constexpr uint64_t aarch64_control_block = 16;
  const auto header = read_at<Elf64_Ehdr>(bytes_);
  for (size_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = read_at<Elf64_Phdr>(bytes_, header.e_phoff + index * sizeof(Elf64_Phdr));
    if (segment.p_type != PT_TLS) continue;
    return header.e_machine == EM_X86_64 ? -static_cast<int64_t>(align_up(segment.p_memsz, segment.p_align))
                                         : static_cast<int64_t>(align_up(aarch64_control_block, segment.p_align));
  }
  return 0;
}

std::pair<Elf64_Sym, std::string_view> LinkedFile::symbol_in(const Section& table, uint64_t index) const {
  const auto symbol = read_at<Elf64_Sym>(bytes_, table.sh_offset + index * sizeof(Elf64_Sym));
  return {symbol, &bytes_.at(sections_.at(table.sh_link).sh_offset + symbol.st_name)};
}

void LinkedFile::read_relocations(const Section& table, const FixedImports& fixed_imports) {
  for (uint64_t at = 0; at < table.sh_size; at += sizeof(Elf64_Rela)) {
    const auto entry = read_at<Elf64_Rela>(bytes_, table.sh_offset + at);
    const RelocationKind kind = architecture_.relocation_type(ELF64_R_TYPE(entry.r_info))->kind;
    if (kind == RelocationKind::none) continue;
    DynamicRelocation& relocation = relocations_[entry.r_offset];
    relocation = {kind, {}, static_cast<uint64_t>(entry.r_addend), kind == RelocationKind::irelative};
    if (ELF64_R_SYM(entry.r_info) == 0) continue;
    const auto [symbol, name] = symbol_in(sections_.at(table.sh_link), ELF64_R_SYM(entry.r_info));
    relocation.is_ifunc = ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
    if (symbol.st_shndx != SHN_UNDEF) {
      relocation.value += symbol.st_value;
    } else if (const auto fixed = fixed_imports.find(name); fixed != fixed_imports.end()) {
      relocation.value += fixed->second;
    } else {
      relocation.import = name;
    }
  }
}

std::optional<uint64_t> LinkedFile::slot_of_stub(uint64_t address, uint64_t end) const {
  std::string_view code = contents_at(address, end - address);
  if (architecture_.elf_machine == EM_X86_64) {
    if (code.starts_with("\xf3\x0f\x1e\xfa")) code.remove_prefix(4);  // endbr64
    if (!code.starts_with("\xff\x25")) return std::nullopt;           // jmp *slot(%rip)
    return end - code.size() + 6 + static_cast<uint64_t>(read_at<int32_t>(code, 2));
  }
  if (code.size() < 8) return std::nullopt;
  const auto [adrp, ldr] = read_at<std::array<uint32_t, 2>>(code);
  if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) return std::nullopt;
  const uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);  // the slots come after the stubs
  return (address / 4096 + pages) * 4096 + uint64_t{ldr >> 10 & 0xfff} * 8;
}

std::string LinkedFile::meaning_of_word(uint64_t address) const {
  const auto word_at = [&](uint64_t place) { return read_at<uint64_t>(contents_at(place, sizeof(uint64_t))); };
  const auto found = relocations_.find(address);
  if (found == relocations_.end()) return concat("number ", Hex{word_at(address)});
  const auto& [kind, import, value, is_ifunc] = found->second;
  const std::string target = import.empty() ? concat("own ", Hex{value}) : concat(import, "+", Hex{value});
  switch (kind) {
    case RelocationKind::tls_module: {
      // The file's own offset needs no loader.
      const uint64_t next = address + sizeof(uint64_t);
      const bool is_filled = !relocations_.contains(next);
      return concat("the module of ", import.empty() ? "own" : import, ", then ",
                    is_filled ? concat("the offset of own ", Hex{word_at(next)}) : meaning_of_word(next));
    }
    case RelocationKind::tls_offset:
      return "the offset of " + target;
    case RelocationKind::tls_static:
      return "the offset from the thread pointer of " + target;
    case RelocationKind::tls_descriptor:
      return "a descriptor of " + target;
    default:
      if (is_ifunc) return "the choice of " + target;
      return import.empty() && stubs_.contains(value) ? meaning_of_stub(value) : "the address of " + target;
  }
}

std::vector<uint64_t> LinkedFile::slots_for(const std::string& meaning) const {
  return values_of(slots_by_meaning_, meaning);
}

std::vector<uint64_t> LinkedFile::stubs_for(const std::string& meaning) const {
  return values_of(stubs_by_meaning_, meaning);
}

}  // namespace dlgraft::test
