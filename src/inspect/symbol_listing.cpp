#include "inspect/symbol_listing.h"

#include <gelf.h>

#include <bit>
#include <unordered_map>

namespace dlgraft::inspect {
namespace {

constexpr uint16_t hidden_version_bit = 0x8000;

std::string type_name(unsigned type) {
  constexpr std::string_view names[] = {"NOTYPE", "OBJECT", "FUNC", "SECTION", "FILE", "COMMON", "TLS"};
  return type < std::size(names) ? std::string(names[type]) : type == STT_GNU_IFUNC ? "IFUNC" : concat(type);
}

std::string binding_name(unsigned binding) {
  constexpr std::string_view names[] = {"LOCAL", "GLOBAL", "WEAK"};
  if (binding < std::size(names)) return std::string(names[binding]);
  return binding == STB_GNU_UNIQUE ? "UNIQUE" : concat(binding);
}

std::string section_name(const elf::Symbol& symbol, uint32_t extended_index, std::span<const Section> sections) {
  if (symbol.st_shndx == SHN_UNDEF) return "UND";
  if (symbol.st_shndx == SHN_ABS) return "ABS";
  if (symbol.st_shndx == SHN_COMMON) return "COM";
  const bool is_extended = symbol.st_shndx == SHN_XINDEX;
  const uint32_t index = is_extended ? extended_index : symbol.st_shndx;
  const bool is_named = (is_extended || index < SHN_LORESERVE) && index < sections.size();
  return is_named && !sections[index].name.empty() ? std::string(sections[index].name) : concat(index);
}

ListedSymbol listed(size_t number, const elf::Symbol& symbol, std::string_view name, std::string section) {
  constexpr std::string_view visibilities[] = {"DEFAULT", "INTERNAL", "HIDDEN", "PROTECTED"};
  return {.number = static_cast<uint32_t>(number),
          .value = symbol.st_value,
          .size = symbol.st_size,
          .type = type_name(elf::type_of(symbol)),
          .binding = binding_name(elf::binding_of(symbol)),
          .visibility = visibilities[elf::visibility_of(symbol)],
          .section = std::move(section),
          .is_defined = elf::is_defined(symbol),
          .name = name};
}

void set_version(ListedSymbol& symbol, const elf::Version& version, bool is_hidden) {
  symbol.version = version.name;
  symbol.library = version.file;
  symbol.is_default_version = !version.name.empty() && version.file.empty() && !is_hidden;
}

// In .symtab the version is a part of the name.
void split_version_off(ListedSymbol& symbol) {
  const size_t mark = symbol.name.find('@');
  if (mark == std::string_view::npos || mark == 0) return;
  const bool is_default = symbol.name.substr(mark).starts_with("@@");
  if (symbol.name.size() == mark + 1 + is_default) return;
  symbol.version = symbol.name.substr(mark + 1 + is_default);
  symbol.is_default_version = is_default;
  symbol.name = symbol.name.substr(0, mark);
}

class TableReader {
 public:
  explicit TableReader(const ElfFile& file) : file_(file), sections_(file.sections()) {}

  // The version tables are the same in both classes, and libelf has put them in this machine's byte order.
  Result<void> read_versions() {
    const size_t definitions = index_of(SHT_GNU_verdef);
    const size_t needs = index_of(SHT_GNU_verneed);
    if (definitions == 0 && needs == 0) return {};
    const Bytes strings = bytes_of(sections_[definitions != 0 ? definitions : needs].link);
    elf::Versions tables(bytes_of(definitions), bytes_of(needs));
    DLGRAFT_TRY(tables.check(strings));
    versions_.assign(tables.all(strings).begin(), tables.all(strings).end());
    return {};
  }

  Result<ListedTable> read(size_t index) const {
    const Section& section = sections_[index];
    ListedTable table{section.name, section.type == SHT_DYNSYM};
    Elf_Data* const data = data_of(index);
    const Bytes strings = bytes_of(section.link);
    if (section.size != 0 && (data == nullptr || strings.empty())) {
      return bad_image("its symbol table ", Untrusted{section.name}, " is damaged, or lies outside the file");
    }
    Elf_Data* const extended_indexes = data_of(index_of(SHT_SYMTAB_SHNDX, index));
    const Bytes version_indexes = bytes_of(index_of(SHT_GNU_versym, index));
    GElf_Sym converted{};
    uint32_t extended_index = 0;
    for (size_t number = 0;
         gelf_getsymshndx(data, extended_indexes, static_cast<int>(number), &converted, &extended_index) != nullptr;
         ++number) {
      const auto symbol = std::bit_cast<elf::Symbol>(converted);
      ListedSymbol& entry =
          table.symbols.emplace_back(listed(number, symbol, strings.c_string(symbol.st_name).value_or(""),
                                            section_name(symbol, extended_index, sections_)));
      const uint32_t home = symbol.st_shndx == SHN_XINDEX ? extended_index : symbol.st_shndx;
      if (elf::type_of(symbol) == STT_SECTION && entry.name.empty() && home < sections_.size()) {
        entry.name = sections_[home].name;
      }
      const uint16_t version = version_indexes.read<uint16_t>(number * sizeof(uint16_t)).value_or(0);
      if (const size_t place = version & (hidden_version_bit - 1U); place < versions_.size()) {
        set_version(entry, versions_[place], (version & hidden_version_bit) != 0);
      }
      if (!table.is_dynamic && elf::type_of(symbol) != STT_FILE) split_version_off(entry);
    }
    return table;
  }

  // Tables that overlap could make a small file into an endless listing, and ELF allows one of each type anyway.
  size_t index_of(uint32_t type, std::optional<size_t> link = std::nullopt) const {
    for (size_t index = 1; index < sections_.size(); ++index) {
      if (sections_[index].type == type && (!link || sections_[index].link == *link)) return index;
    }
    return 0;
  }

 private:
  Elf_Data* data_of(size_t index) const {
    return index != 0 ? elf_getdata(elf_getscn(file_.handle(), index), nullptr) : nullptr;
  }

  Bytes bytes_of(size_t index) const {
    const Elf_Data* const data = data_of(index);
    return data != nullptr && data->d_buf != nullptr ? Bytes(data->d_buf, data->d_size) : Bytes();
  }

  const ElfFile& file_;
  std::span<const Section> sections_;
  std::vector<elf::Version> versions_;
};

Result<std::vector<ListedTable>> tables_in_sections(const ElfFile& file) {
  TableReader reader(file);
  DLGRAFT_TRY(reader.read_versions());
  std::vector<ListedTable> tables;
  for (const uint32_t type : {uint32_t{SHT_DYNSYM}, uint32_t{SHT_SYMTAB}}) {
    if (const size_t index = reader.index_of(type); index != 0) {
      DLGRAFT_TRY_ASSIGN(ListedTable table, reader.read(index));
      tables.push_back(std::move(table));
    }
  }
  return tables;
}

ListedTable table_in_memory(const elf::SymbolTable& symbols) {
  ListedTable table{".dynsym", true};
  for (const elf::Symbol& symbol : symbols.all()) {
    ListedSymbol& entry = table.symbols.emplace_back(
        listed(table.symbols.size(), symbol, symbols.name_of(symbol), section_name(symbol, 0, {})));
    if (const elf::Version* version = symbols.version_of(symbol)) {
      set_version(entry, *version, symbols.has_hidden_version(symbol));
    }
  }
  return table;
}

// The file itself names a library only for an import that has a version, and only in .dynsym.
void name_libraries(std::vector<ListedTable>& tables, const Graph* graph) {
  std::unordered_map<std::string_view, std::string_view> library_by_import;
  for (ListedTable& table : tables) {
    for (ListedSymbol& symbol : table.symbols) {
      if (symbol.is_defined && symbol.version.empty()) continue;
      if (symbol.library.empty() && !symbol.is_defined && table.is_dynamic && graph != nullptr) {
        const auto found = link::find_in(graph->scope(), elf::SymbolQuery(symbol.name, elf::LookupPurpose::call));
        if (found) symbol.library = Module::of(*found.object).name();
      }
      if (table.is_dynamic && !symbol.library.empty()) library_by_import.emplace(symbol.name, symbol.library);
      const auto known = table.is_dynamic ? library_by_import.end() : library_by_import.find(symbol.name);
      if (known != library_by_import.end()) symbol.library = known->second;
    }
  }
}

}  // namespace

Result<std::vector<ListedTable>> list_symbols(const ElfFile& file, const Graph* graph) {
  DLGRAFT_TRY_ASSIGN(std::vector<ListedTable> tables, tables_in_sections(file));
  if (tables.empty() && graph != nullptr) tables.push_back(table_in_memory(graph->root().object->image.symbols()));
  name_libraries(tables, graph);
  return tables;
}

}  // namespace dlgraft::inspect
