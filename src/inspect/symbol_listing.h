// Every symbol of an ELF file, for a listing. The words are readelf's.
#pragma once

#include "inspect/elf_file.h"
#include "inspect/graph.h"

namespace dlgraft::inspect {

struct ListedSymbol {
  uint32_t number = 0;
  uint64_t value = 0;
  uint64_t size = 0;
  std::string type = {};
  std::string binding = {};
  std::string_view visibility = {};
  std::string section = {};  // its name; UND, ABS or COM; or its number, where it has no name
  bool is_defined = false;
  std::string_view name = {};
  std::string_view version = {};
  bool is_default_version = false;
  std::string_view library = {};  // where an import comes from
};

struct ListedTable {
  std::string_view name;
  bool is_dynamic = false;
  std::vector<ListedSymbol> symbols = {};
};

// .dynsym and .symtab, with text that is borrowed from the arguments. `graph` is the file's, if it can be loaded. It
// tells where imports come from, and stands in for section headers that are gone.
Result<std::vector<ListedTable>> list_symbols(const ElfFile& file, const Graph* graph);

}  // namespace dlgraft::inspect
