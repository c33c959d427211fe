// The steps of a link, in order, and what they share.
#pragma once

#include "base/function_ref.h"
#include "objects/model.h"

namespace dlgraft::objects {

// Far above real use. An input beyond one is refused before anything is spent on it.
inline constexpr uint64_t max_section_alignment = uint64_t{2} << 20;
inline constexpr uint64_t max_padding = uint64_t{256} << 20;
inline constexpr uint64_t max_name_repeats = 64;  // how many times a member's size the names in it may add up to
inline constexpr uint32_t max_output_sections = 0xfe00;

// After every priority that a section's name can give.
inline constexpr uint32_t support_priority = 65536;
inline constexpr uint32_t default_priority = support_priority + 1;
inline constexpr uint32_t last_priority = default_priority + 1;

// archive.cpp. Visits each member but the archive's own tables.
Result<void> for_each_member(Bytes archive, FunctionRef<Result<void>(std::string_view name, Bytes bytes)> visit);
// object_file.cpp. `member` has its name, and its final address.
Result<void> read_member(Member& member, Bytes bytes, const arch::Architecture* wanted);

// resolve.cpp. Chooses among COMDAT groups and among definitions.
Result<void> add_symbols(Link& link, Member& member);
// Null unless the name is used, and nothing defines it.
Symbol* find_undefined(Link& link, std::string_view name);
// support.cpp. Adds a member for what is still undefined and would come from crtbegin.o, libc_nonshared.a or libgcc.a.
Result<void> add_support(Link& link);
// resolve.cpp. Gives room to common symbols, and defines those that a linker does.
Result<void> finish_symbols(Link& link);
// plan.cpp. Reads the relocations, and makes the slots and stubs that they need.
Result<void> plan_relocations(Link& link);
// runtime_libraries.cpp. Those of the options, then the parts of the system's runtime that the imports are from.
arena::Vector<std::string_view> needed_libraries(const Link& link);
// layout.cpp. Once the made sections have their sizes: gives every section its address, and makes the empty image.
Result<void> lay_out(Link& link);
// apply.cpp. Copies the sections in, writes the stubs, and applies the relocations that can be.
Result<void> write_sections(Link& link);

// unwind_table.cpp. .eh_frame_hdr, by which unwinders find a function's entry in .eh_frame.
void size_unwind_table(Link& link);
void write_unwind_table(Link& link);

// file_headers.cpp. The ELF header, the program headers, and all that only a debugger reads.
void size_headers(Link& link);
void size_section_headers(Link& link);  // once there are outputs
void write_headers(Link& link);

// dynamic_tables.cpp. All that the loader reads through PT_DYNAMIC.
class DynamicTables {
 public:
  // Numbers the dynamic symbols, and gives the tables their sizes.
  explicit DynamicTables(Link& link);
  void write() const;

 private:
  void add_versions();
  uint32_t add_string(std::string_view text);
  void write_hash_table() const;
  arena::Vector<elf::Rela> relocations() const;
  void write_dynamic_section(std::span<const elf::Rela> all) const;

  // In the dynamic section, besides DT_NEEDED and with DT_NULL.
  static constexpr size_t most_other_entries = 20;

  Link& link_;
  arena::String strings_;
  arena::Vector<uint32_t> symbol_names_;
  arena::Vector<uint32_t> library_names_;
  arena::Vector<uint16_t> version_indexes_;
  arena::Vector<elf::Vernaux> versions_;
  uint32_t libc_name_ = 0;
  elf::GnuHashHeader hash_header_{};
};

// Each starts on a page of its own.
enum class Segment : uint8_t { constants, code, relro, variables };
constexpr Segment segment_of(Part part) {
  return part < Part::text    ? Segment::constants
         : part < Part::tdata ? Segment::code
         : part < Part::data  ? Segment::relro
                              : Segment::variables;
}

// Whether it is a 32-bit PC-relative field in code, which may be the distance of a branch or of a variable.
inline bool is_pc_relative_operand(const Relocation& relocation) {
  const arch::ObjectRelocationType& type = *relocation.type;
  return relocation.section->part == Part::text && type.operand == arch::Operand::symbol &&
         type.origin == arch::Origin::place && type.width() == sizeof(int32_t);
}

// Whether the GOT slot holds S + A. For a field in data it never does: on every CPU, A is added to the slot's address.
inline bool has_addend_in_slot(const Link& link, const arch::ObjectRelocationType& type) {
  return link.code->has_addend_in_slot && type.field != arch::Field::data;
}

// The entry for a symbol table of the image.
elf::Symbol table_entry(const Link& link, const Symbol& symbol, uint32_t name);

// Every list here is sorted as pairs of numbers, which keeps one copy of the sort in the library.
using SortKeys = arena::Vector<std::pair<uint64_t, uint64_t>>;
void sort(SortKeys& keys);

// Names the member, if it is in an archive.
[[gnu::cold]] Error about(const Member& member, Error error);
// "the R_X86_64_PC32 relocation at .text+0x1f against stdout"
[[gnu::cold]] std::string describe(const Link& link, const Relocation& relocation);

template <typename T>
std::byte* put(std::byte* place, const T& value) {
  std::memcpy(place, &value, sizeof value);
  return place + sizeof value;
}
template <typename List>
std::byte* put_all(std::byte* place, const List& list) {
  const auto bytes = std::as_bytes(std::span(list));
  if (!bytes.empty()) std::memcpy(place, bytes.data(), bytes.size());
  return place + bytes.size();
}

}  // namespace dlgraft::objects
