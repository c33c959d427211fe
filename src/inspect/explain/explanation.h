// All that `dlgraft explain` shows about one library, as plain data that is the same for ELF and PE.
// Its string views point into the graph that it was made from. Names from a file are not yet printable.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace dlgraft::inspect::explain {

// A position in one of an Explanation's lists.
using Index = uint32_t;
inline constexpr Index no_index = ~Index{0};

enum class Status : uint8_t {
  written,
  absent,       // written, with zero for a weak symbol that nothing defines
  at_run_time,  // only a run can tell the value
  unresolved,   // nothing defines the symbol
  ignored,      // the type writes nothing
};
std::string_view name_of(Status status);

// How a group of relocations is worked out.
struct Rule {
  std::string_view type;   // as readelf spells it
  std::string_view table;  // where the file lists them
  std::string_view job;    // the same word for the types of both architectures that do the same
  std::string formula;     // its capitals are those of formulas.h
  std::string meaning;
  uint8_t width = 0;
  Status status = Status::written;
  bool is_tls = false;

  bool is_copy() const { return job == "copy"; }
};

// A symbol as relocations use it. The first has no name, and stands for the library itself.
struct Reference {
  std::string name = {};
  std::string_view version = {};
  Index provider = no_index;                     // a library
  std::optional<uint64_t> value = std::nullopt;  // S, where it can be told without a run
  uint64_t size = 0;                             // Z; for a copy relocation, the bytes that it copies
  bool is_absent = false;
  uint32_t origin = 0;  // its index in the dynamic symbol table, or that of its DLL among the imported ones
};

struct Row {
  LinkAddress place;
  Index rule = 0;
  Index reference = 0;
  Index section = no_index;
  int64_t addend = 0;
  std::array<uint64_t, 2> before = {};                // a TLS descriptor takes both words
  uint64_t value = 0;                                 // if the rule's status says that it is written
  std::optional<LinkAddress> target = std::nullopt;   // what a pointer into the image itself points at
  std::optional<uint64_t> tls_offset = std::nullopt;  // of a thread-local variable, in its library's block
};

struct Range {
  LinkAddress address;
  uint64_t size = 0;

  bool holds(LinkAddress place) const { return place - address < size; }
};

// A section, or a function or variable.
struct Label : Range {
  std::string name;
  bool is_symbol = false;
};

// A place, as "effects+0x8".
struct Spot {
  const Label* label = nullptr;  // null if nothing names it
  uint64_t offset = 0;
};

// What is mapped as one: a loadable segment, or a DLL's headers or one of its sections.
struct Mapping : Range {
  FileOffset offset;
  uint64_t file_size = 0;
  bool is_readable = true;
  bool is_writable = false;
  bool is_executable = false;

  std::string access() const { return {is_readable ? 'r' : '-', is_writable ? 'w' : '-', is_executable ? 'x' : '-'}; }
};

// One way to find the load bias.
struct BiasMethod {
  std::string_view method;
  std::string working = {};                      // empty where the image offers no such way
  std::optional<uint64_t> value = std::nullopt;  // likewise
  std::string note = {};
};

struct Library {
  std::string name;
  std::string path = {};  // empty if it has no file
  std::string note = {};  // the rule that found it, or why it is missing
  std::optional<Address> base = std::nullopt;
  std::vector<Index> needs = {};
  uint32_t rank = 0;  // its place in the order of lookup, from 1; zero if it has none
  bool is_missing = false;
  bool belongs_to_host = false;
};

struct Explanation {
  std::string_view format;
  std::string_view architecture;
  std::string_view other_system;  // the C library that it was built for, unless that is this command's
  uint64_t file_size = 0;
  uint64_t page_size = 0;
  Range extent;  // whole pages
  Address base;  // where the extent starts in the process
  uint64_t bias = 0;
  std::optional<uint64_t> image_base;    // a DLL's, whose places are then RVAs
  std::vector<std::string> notes;        // what the reader must know to trust the rows; not yet printable
  std::vector<BiasMethod> bias_methods;  // the loader's own first
  std::vector<Mapping> mappings;
  std::optional<Range> relro;
  std::vector<Label> sections;     // by address
  std::vector<Label> symbols;      // by address
  std::vector<Label> tls_symbols;  // by offset in the TLS block
  std::vector<Library> libraries;  // the explained one first
  std::vector<Rule> rules;
  std::vector<Reference> references;
  std::vector<Row> rows;  // in the order in which they are applied

  Address address_of(LinkAddress place) const { return base + (place - extent.address); }
  const Rule& rule_of(const Row& row) const { return rules[row.rule]; }
  const Reference& reference_of(const Row& row) const { return references[row.reference]; }
  std::string_view section_name_of(const Row& row) const {
    return row.section == no_index ? std::string_view() : std::string_view(sections[row.section].name);
  }
  std::optional<uint64_t> value_of(const Row& row) const;
  // Null if none holds `address`.
  const Label* symbol_at(LinkAddress address) const;
  // The symbol, or else the section.
  const Label* label_at(LinkAddress address) const;
  Spot spot_at(LinkAddress address) const;
  // What a row that names no symbol refers to: a part of the image, or of its TLS block.
  Spot target_of(const Row& row) const;
  // The bytes that a row writes.
  uint64_t size_of(const Row& row) const {
    return rule_of(row).is_copy() ? reference_of(row).size : rule_of(row).width;
  }
  // The library's name, or in brackets why there is none.
  std::string_view provider_name_of(const Reference& reference) const;
  // Sorts the sections and symbols, and gives each row its section.
  void index_labels();
};

}  // namespace dlgraft::inspect::explain
