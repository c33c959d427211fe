// All that `dlgraft explain` shows about one library, as plain data that is the same for ELF and PE.
// Its string views point into the graph that it was made from. Names from a file are not yet printable.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "inspect/explain/patches.h"

namespace dlgraft::inspect::explain {

enum class Status : uint8_t {
  written,
  absent,       // written, with zero for a weak symbol that nothing defines
  at_run_time,  // only a run can tell the value
  unresolved,   // nothing defines the symbol
  ignored,      // the type writes nothing
};
std::string_view name_of(Status status);
constexpr bool is_known(Status status) { return status == Status::written || status == Status::absent; }

// What a relocation is in. A loader's are all of one kind; the rest are an object file's.
enum class Area : uint8_t { load, code, data, unwind, debug, left_out };
std::string_view name_of(Area area);

// A letter of a formula.
struct Term {
  std::string_view letter;
  std::string_view meaning;
};

// How a group of relocations is worked out.
struct Rule {
  std::string type;        // as readelf spells it
  std::string_view table;  // where the file lists them
  std::string_view job;    // the same word for the types of both architectures that do the same
  std::string formula;     // in the letters of formulas.h
  std::string meaning;
  uint8_t width = 0;
  Status status = Status::written;
  bool is_tls = false;
  Area area = Area::load;
  // For an object file's:
  Term base = {};  // the formula's first letter
  Field field = {};

  bool has_place() const { return area < Area::debug; }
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
  bool is_unsought = false;      // an import that only what is left out of a link names
  bool is_anonymous = false;     // a section, or a compiler's label
  std::string_view member = {};  // of the archive, that defines it
  uint32_t origin = 0;           // its index in the dynamic symbol table, or that of its DLL among the imported ones
};

struct Row {
  LinkAddress place;  // if its rule has one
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
  std::string_view kind;  // library, program, object or archive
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
  // In the order in which they are applied. Object files' own come first, and then those that their link has made.
  std::vector<Row> rows;
  std::optional<ObjectLink> link;  // for an object file or an archive

  // Those that the file itself lists.
  std::span<const Row> own_rows() const { return std::span(rows).first(link ? link->patches.size() : rows.size()); }
  Index index_of(const Row& row) const { return static_cast<Index>(&row - rows.data()); }
  // Null unless the row is an object file's.
  const Patch* patch_of(const Row& row) const {
    return rule_of(row).area == Area::load ? nullptr : &link->patches[index_of(row)];
  }

  Address address_of(LinkAddress place) const { return base + (place - extent.address); }
  const Rule& rule_of(const Row& row) const { return rules[row.rule]; }
  const Reference& reference_of(const Row& row) const { return references[row.reference]; }
  // As the file has them: for an object's row, the input section and the offset in that.
  std::string_view section_name_of(const Row& row) const;
  uint64_t offset_of(const Row& row) const {
    return patch_of(row) != nullptr ? patch_of(row)->offset : row.place.value;
  }
  std::string_view member_of(const Row& row) const;
  std::optional<uint64_t> value_of(const Row& row) const;
  // The place's new contents. An object's relocation may put only some bits of its value there.
  std::optional<uint64_t> contents_of(const Row& row) const;
  // Null if none holds `address`.
  const Label* symbol_at(LinkAddress address) const;
  // The symbol, or else the section.
  const Label* label_at(LinkAddress address) const;
  Spot spot_at(LinkAddress address) const;
  // What a row that names no symbol, or an anonymous one, refers to: a part of the image, or of its TLS block.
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
