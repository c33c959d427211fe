#include "glibc/synthetic.h"

#include <algorithm>
#include <cstring>

extern "C" const Elf64_Ehdr __ehdr_start;
extern "C" void host_note(const char* event);

namespace dlgraft::test {
namespace {

constexpr uint16_t program_header_count = 3;
constexpr uint32_t filter_shift = 6;

// Returns where the items start.
template <typename T>
uint64_t append(std::string& bytes, const T* items, size_t count) {
  bytes.resize((bytes.size() + 7) / 8 * 8);
  const uint64_t start = bytes.size();
  if (count != 0) bytes.append(reinterpret_cast<const char*>(items), count * sizeof(T));
  return start;
}

template <typename Items>
uint64_t append(std::string& bytes, const Items& items) {
  return append(bytes, std::data(items), std::size(items));
}

// Both tables have one bucket, so the symbols need no sorting.
std::vector<uint32_t> gnu_hash_table(const std::vector<std::string>& names, uint32_t first_defined) {
  std::vector<uint32_t> table{
      1, first_defined, 1, filter_shift, 0, 0, first_defined < names.size() ? first_defined : 0};
  uint64_t filter = 0;
  for (size_t index = first_defined; index < names.size(); ++index) {
    uint32_t hash = 5381;
    for (const char letter : names[index]) hash = hash * 33 + static_cast<uint8_t>(letter);
    filter |= uint64_t{1} << hash % 64 | uint64_t{1} << (hash >> filter_shift) % 64;
    table.push_back((hash & ~1U) | (index + 1 == names.size()));
  }
  std::memcpy(&table[4], &filter, sizeof filter);
  return table;
}

std::vector<uint32_t> sysv_hash_table(uint32_t symbol_count) {
  std::vector<uint32_t> table{1, symbol_count, symbol_count - 1, 0};
  for (uint32_t index = 1; index < symbol_count; ++index) table.push_back(index - 1);
  return table;
}

void write_headers(std::string& file, uint64_t dynamic_start) {
  Elf64_Ehdr header = __ehdr_start;
  header.e_type = ET_DYN;
  header.e_entry = header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  header.e_phoff = sizeof header;
  header.e_phnum = program_header_count;
  const uint64_t dynamic_size = file.size() - dynamic_start;
  const Elf64_Phdr segments[program_header_count] = {
      {PT_LOAD, PF_R | PF_W, 0, 0, 0, file.size(), file.size(), 0x10000},
      {PT_DYNAMIC, PF_R | PF_W, dynamic_start, dynamic_start, dynamic_start, dynamic_size, dynamic_size, 8},
      {PT_GNU_STACK, PF_R | PF_W, 0, 0, 0, 0, 0, 16}};
  std::memcpy(file.data(), &header, sizeof header);
  std::memcpy(file.data() + sizeof header, segments, sizeof segments);
}

}  // namespace

uint16_t own_machine() { return __ehdr_start.e_machine; }
uint32_t absolute_relocation() { return own_machine() == EM_X86_64 ? R_X86_64_64 : R_AARCH64_ABS64; }

uint64_t SyntheticLibrary::add_data(const std::string& contents) { return data_start + append(data_, contents); }

uint32_t SyntheticLibrary::add_string(const std::string& text) {
  const auto offset = static_cast<uint32_t>(strings_.size());
  strings_ += text + '\0';
  return offset;
}

Elf64_Sym& SyntheticLibrary::symbol(const std::string& name, unsigned binding) {
  if (symbols_.contains(name)) return symbols_[name];
  return symbols_[name] = {add_string(name), static_cast<uint8_t>(ELF64_ST_INFO(binding, STT_OBJECT)), 0, 0, 0, 0};
}

SyntheticLibrary& SyntheticLibrary::with_name(int64_t tag, const std::string& name) {
  return with_tag(tag, add_string(name));
}

SyntheticLibrary& SyntheticLibrary::with_tag(int64_t tag, uint64_t value) {
  tags_.push_back({tag, {value}});
  return *this;
}

SyntheticLibrary& SyntheticLibrary::with_sysv_hash() {
  has_gnu_hash_ = false;
  return *this;
}

SyntheticLibrary& SyntheticLibrary::with_routines(Routine initializer, Routine finalizer) {
  // The test's functions have no symbols, so they are named by their distance from one that has.
  symbol("host_note", STB_GLOBAL);
  const auto add_array = [&](int64_t tag, int64_t size_tag, Routine routine) {
    if (routine == nullptr) return;
    const uint64_t array = add_data(std::string(8, '\0'));
    relocates(array, absolute_relocation(), "host_note",
              reinterpret_cast<intptr_t>(routine) - reinterpret_cast<intptr_t>(host_note));
    with_tag(tag, array).with_tag(size_tag, 8);
  };
  add_array(DT_INIT_ARRAY, DT_INIT_ARRAYSZ, initializer);
  add_array(DT_FINI_ARRAY, DT_FINI_ARRAYSZ, finalizer);
  return *this;
}

SyntheticLibrary& SyntheticLibrary::defines(const std::string& name, const std::string& text, unsigned binding,
                                            unsigned visibility) {
  Elf64_Sym& defined = symbol(name, binding);
  defined.st_other = static_cast<uint8_t>(visibility);
  defined.st_shndx = 1;
  defined.st_value = add_data(text + '\0');
  defined.st_size = text.size() + 1;
  return *this;
}

SyntheticLibrary& SyntheticLibrary::refers(const std::string& slot, const std::string& target, unsigned binding,
                                           uint32_t type, int64_t addend) {
  defines(slot, std::string(7, '\0'));
  symbol(target, binding);
  return relocates(symbols_[slot].st_value, type, target, addend);
}

SyntheticLibrary& SyntheticLibrary::relocates(uint64_t place, uint32_t type, const std::string& target,
                                              int64_t addend) {
  relocations_.push_back({place, type, target, addend});
  return *this;
}

std::string SyntheticLibrary::bytes() const {
  std::vector<std::string> names{""};
  std::vector<Elf64_Sym> symbols(1);
  const auto add_symbols = [&](bool defined) {
    for (const auto& [name, symbol] : symbols_) {
      if ((symbol.st_shndx != SHN_UNDEF) != defined) continue;
      names.push_back(name);
      symbols.push_back(symbol);
    }
    return static_cast<uint32_t>(symbols.size());
  };
  const uint32_t first_defined = add_symbols(false);
  const uint32_t symbol_count = add_symbols(true);

  std::vector<Elf64_Rela> relocations;
  for (const Relocation& relocation : relocations_) {
    const auto index = static_cast<uint64_t>(std::ranges::find(names, relocation.target) - names.begin());
    relocations.push_back({relocation.place, ELF64_R_INFO(index, relocation.type), relocation.addend});
  }

  std::string file = std::string(data_start, '\0') + data_;
  std::vector<Elf64_Dyn> tags{
      {DT_STRTAB, {append(file, strings_)}},
      {DT_STRSZ, {strings_.size()}},
      {DT_SYMTAB, {append(file, symbols)}},
      {DT_SYMENT, {sizeof(Elf64_Sym)}},
      {has_gnu_hash_ ? DT_GNU_HASH : DT_HASH,
       {append(file, has_gnu_hash_ ? gnu_hash_table(names, first_defined) : sysv_hash_table(symbol_count))}},
      {DT_RELA, {append(file, relocations)}},
      {DT_RELASZ, {relocations.size() * sizeof(Elf64_Rela)}},
      {DT_RELAENT, {sizeof(Elf64_Rela)}}};
  tags.insert(tags.end(), tags_.begin(), tags_.end());
  tags.push_back({DT_NULL, {0}});
  write_headers(file, append(file, tags));
  return file;
}

}  // namespace dlgraft::test
