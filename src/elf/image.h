// An image whose segments lie in memory at their proper distances: mapped by a loader, or copied into a buffer.
#pragma once

#include "elf/layout.h"
#include "elf/symbols.h"

namespace dlgraft::elf {

enum class DependencyKind : uint8_t {
  needed,
  filtee,           // DT_FILTER: its symbols come before the image's own
  optional_filtee,  // DT_AUXILIARY: the same, if it exists
};

struct Dependency {
  std::string_view name;
  DependencyKind kind;
};

// DT_INIT with DT_INIT_ARRAY, or DT_FINI with DT_FINI_ARRAY. The array holds addresses once it is relocated.
struct InitFini {
  std::optional<LinkAddress> function;
  std::span<const uint64_t> array;
};

// What the dynamic section says. Every range is proven to lie in a readable segment.
struct Dynamic {
  std::span<const DynamicEntry> entries;
  std::string_view soname;
  std::string_view rpath;
  std::optional<std::string_view> runpath;
  arena::Vector<Dependency> dependencies;
  std::span<const uint64_t> packed_relocations;  // DT_RELR
  std::span<const Rela> relocations;
  std::span<const Rela> plt_relocations;
  uint64_t relative_count = 0;  // a hint: how many of `relocations` are relative
  InitFini init;
  InitFini fini;
  uint64_t flags = 0;    // DF_*, with the older tags that mean the same
  uint64_t flags_1 = 0;  // DF_1_*

  bool has_text_relocations() const { return (flags & df_textrel) != 0; }
};

// Reads the few bytes that the parser needs from the string table and the GNU hash table. This class reads them in
// place. A prepared image records them instead, to spare those pages' faults (loader/prepared/excerpt.h), which works
// because the parser always asks in the same order for the same image.
class TableReader {
 public:
  virtual std::optional<std::string_view> string(Bytes strings, uint64_t offset) { return strings.c_string(offset); }
  virtual std::optional<GnuHashHeader> gnu_hash_header(Bytes table) { return table.read<GnuHashHeader>(0); }
};

class Image : public arena::Allocated {
 public:
  // parse() and parse_running() each fill in an empty Image.
  // `memory` is where layout.start() lies. The version tables are left to check_versions().
  Result<void> parse(Layout&& layout, std::byte* memory, TableReader&& reader = {});
  // For a module that the system loader has loaded, which may have added the bias to the dynamic section's pointers.
  // It may have no dynamic section at all. Its initialisers have run, and are left out.
  Result<void> parse_running(std::span<const ProgramHeader> headers, const arch::Architecture& architecture,
                             arch::Bias bias);
  // After parse_running(): makes layout() and tls() outlast the module.
  void copy_headers();
  Result<void> check_versions() { return symbols_.check_versions(); }

  const arch::Architecture& architecture() const { return layout_.architecture(); }
  const Layout& layout() const { return layout_; }
  const Dynamic& dynamic() const { return dynamic_; }
  const SymbolTable& symbols() const { return symbols_; }

  // Unchecked: for an address that the layout has vouched for.
  std::byte* memory_at(LinkAddress address) const { return memory_ + (address - layout_.start()); }
  // From `address` to the end of what its segment has from the file. Empty if that is no readable segment.
  Bytes bytes_from(LinkAddress address) const;

  // PT_TLS, or null if it is empty. Its sizes are within the limits, and its initial data is readable.
  const Segment* tls() const { return tls_; }
  const Segment& tls_or_empty() const { return tls_ != nullptr ? *tls_ : no_segment; }
  // The dynamic section, and those of the symbol tables that lie in a writable segment. Few of the tables state their
  // size, so each is taken to fill the rest of its segment.
  arena::Vector<Bytes> writable_tables() const;
  // The program headers inside the mapped image if it has them, because callers use that pointer as an address in the
  // image. Otherwise the layout's copy.
  const ProgramHeader* mapped_headers() const;
  // The descriptor of the first note with this owner and type. Empty if there is none, as build_id() is.
  Bytes find_note(uint32_t segment_type, std::string_view owner, uint32_t note_type) const;
  Bytes build_id() const;
  bool wants_branch_guard() const;
  // The x86-64 ISA level that the image's GNU properties ask for, where 1 is the baseline. Zero if they name none.
  unsigned isa_level() const;
  bool wants_executable_stack() const;

 private:
  class Parser;

  // The first word of a GNU property, or zero.
  uint32_t find_property(uint32_t segment_type, uint32_t property_type) const;

  SymbolTable symbols_;
  Layout layout_;
  std::byte* memory_ = nullptr;
  Dynamic dynamic_;
  const Segment* tls_ = nullptr;
};

}  // namespace dlgraft::elf
