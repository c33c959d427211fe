// The state of one link of object files. Each step in steps.h fills in a part of it, and a report reads all of it.
// Its views point into the input.
#pragma once

#include "arch/object_code.h"
#include "base/lifetime.h"
#include "base/result.h"
#include "elf/format.h"
#include "os/memory.h"

namespace dlgraft::platform {
struct SystemProfile;
}

namespace dlgraft::objects {

// A position in one of a Link's lists.
using Index = uint32_t;
inline constexpr Index no_index = ~Index{0};

// The kinds of section, in the order in which the image has them.
enum class Part : uint8_t {
  // Read-only.
  headers,
  gnu_hash,
  dynsym,
  dynstr,
  versym,
  verneed,
  rela,
  rodata,
  eh_frame_hdr,
  eh_frame,
  // Executable.
  text,
  init,
  fini,
  stubs,
  detours,
  // Read-only once it is relocated.
  tdata,
  tbss,
  init_array,
  fini_array,
  relro,
  dynamic,
  got,
  // Writable.
  data,
  bss,
  large_bss,
  // Only in the file, for a debugger.
  debug,
  symtab,
  strtab,
  shstrtab,
  // Not in the image.
  none,
};
constexpr bool is_loaded(Part part) { return part < Part::debug; }
constexpr bool is_writable(Part part) { return part >= Part::tdata && is_loaded(part); }
constexpr bool is_tls(Part part) { return part == Part::tdata || part == Part::tbss; }
constexpr bool is_zero_filled(Part part) { return part == Part::tbss || part == Part::bss || part == Part::large_bss; }

struct Member;

struct Section {
  // .ctors and .dtors run backwards, where the arrays that they become run forwards.
  uint64_t offset_of(uint64_t in_input) const { return is_reversed ? size - sizeof(uint64_t) - in_input : in_input; }

  const Member* member = nullptr;  // null for one that the link makes
  std::string_view name = {};
  Bytes contents = {};     // empty if it is all zeros
  Bytes relocations = {};  // elf::Rela, at any alignment
  uint64_t size = 0;
  uint64_t alignment = 1;
  uint32_t priority = 0;  // within its output section, lower comes first
  Part part = Part::none;
  bool keeps_name = false;    // its output section has its own name, and not that of its part
  bool is_reversed = false;   // see offset_of()
  bool is_duplicate = false;  // an earlier member has its COMDAT group, so it is left out

  // From the layout. A section that is not loaded has for an address its offset in its output section.
  Index output = no_index;
  LinkAddress address = {};
  FileOffset position = {};
};

struct Symbol {
  enum class Kind : uint8_t { undefined, common, absolute, in_section };

  // Whether the loader is to find it.
  bool is_import() const { return kind == Kind::undefined; }
  bool is_in_image() const { return kind == Kind::in_section && section->part != Part::none; }
  bool is_ifunc() const { return kind == Kind::in_section && type == elf::stt_gnu_ifunc; }
  bool is_tls() const { return kind == Kind::in_section ? objects::is_tls(section->part) : type == elf::stt_tls; }
  // Only in a section. For an IFUNC, that of its resolver.
  LinkAddress address() const { return section->address + value; }

  std::string_view name = {};  // a section's symbol has the section's. An import's may end in @VERSION
  const Member* member = nullptr;
  Section* section = nullptr;
  uint64_t value = 0;  // the offset in its section; a common symbol's alignment
  uint64_t size = 0;
  Kind kind = Kind::undefined;
  uint8_t type = elf::stt_notype;
  uint8_t binding = elf::stb_local;
  uint8_t other = 0;      // st_other
  bool is_large = false;  // a common symbol that no code reaches by a 32-bit distance

  Symbol* meaning = nullptr;  // in a member: itself if it is local, and otherwise the entry in Link::globals
  bool is_used = false;       // by a relocation of a loaded section
  bool is_reached_directly = false;
  Index stub = no_index;
  Index dynamic_index = 0;
};

// A COMDAT group: of those with one signature, only the first is kept.
struct Group {
  std::string_view signature;
  arena::Vector<Section*> sections;
};

// One object file.
struct Member {
  std::string_view name = {};  // in its archive; empty for a file that is in none
  arena::Vector<Section> sections = {};
  arena::Vector<Symbol> symbols = {};
  arena::Vector<Group> groups = {};
  const arch::Architecture* architecture = nullptr;
  bool wants_executable_stack = false;
  bool is_support = false;  // the link's own, in place of a compiler's start-up files and static runtime
};

struct Relocation {
  enum class Timing : uint8_t {
    link,      // it does not depend on where the image or its imports lie
    loader,    // a whole address in writable data, which becomes a dynamic relocation
    deferred,  // complete() writes it, once the image has its place and the loader has filled the GOT
    never,     // its type writes nothing, or it is about a section that was left out
  };

  LinkAddress place() const { return section->address + section->offset_of(offset); }

  const Section* section;
  Symbol* symbol;
  const arch::ObjectRelocationType* type;
  uint64_t offset;
  int64_t addend;
  // The GOT slot in its formula. A deferred relocation whose formula has none may have one all the same, from which
  // complete() reads its symbol's address or TLS offset.
  Index slot = no_index;
  Timing timing = Timing::link;
  bool uses_stub = false;
};

// One or two words of the GOT.
struct Slot {
  arch::Operand kind;  // one for which arch::is_slot() holds, or `callee` for a stub's
  Symbol* symbol;      // null for arch::Operand::tls_module_slot
  int64_t addend;
  uint64_t offset;
};

// A jump through a slot: a PLT entry. Calls to imports take one, and it is the address of an IFUNC.
struct Stub {
  const Symbol* symbol;
  Index slot;
};

// A run of sections that the image has under one name.
struct Output {
  std::string_view name;
  Part part;
  LinkAddress address;
  FileOffset position;
  uint64_t size;
  uint64_t alignment;
};

struct LinkOptions {
  const platform::SystemProfile* system = nullptr;
  std::span<const std::string> needed_libraries = {};
  bool is_for_debugger = false;  // the image keeps a full symbol table, and the debug information
};

// A key for the link's maps. The hash settles most comparisons, and names that were made to collide cost no more than
// in any tree.
struct Name {
  explicit Name(std::string_view name);
  friend bool operator<(const Name& a, const Name& b) { return a.hash != b.hash ? a.hash < b.hash : a.text < b.text; }

  uint32_t hash;
  std::string_view text;
};

struct Link : Pinned, arena::Allocated {
  // Each part has one section that the link makes itself, which may be empty.
  Section& made(Part part) { return made_sections[static_cast<size_t>(part)]; }
  const Section& made(Part part) const { return made_sections[static_cast<size_t>(part)]; }
  LinkAddress address_of(const Slot& slot) const { return made(Part::got).address + slot.offset; }
  LinkAddress address_of_stub(Index stub) const { return made(Part::stubs).address + uint64_t{stub} * code->stub_size; }
  // What a symbol in a section stands for. Every pointer to an IFUNC must be the same, so it is its stub.
  LinkAddress address_of(const Symbol& symbol) const {
    return symbol.is_ifunc() && symbol.stub != no_index ? address_of_stub(symbol.stub) : symbol.address();
  }
  uint64_t tls_offset_of(const Symbol& symbol) const { return symbol.address() - made(Part::tdata).address; }
  std::byte* contents_of(const Section& section) const { return image.data() + section.position.value; }
  Bytes image_bytes() const { return {image.data(), image_size}; }

  // ---- Reading. ----
  os::Mapping input;
  uint64_t input_size = 0;
  const arch::Architecture* architecture = nullptr;
  const arch::ObjectCode* code = nullptr;
  arena::Vector<Member> members;

  // ---- Resolving. ----
  LinkOptions options;
  arena::Map<Name, Symbol> globals;
  arena::Map<Name, Index> group_counts;  // by signature
  std::array<Section, static_cast<size_t>(Part::none)> made_sections;
  arena::Vector<std::byte> support_code;
  std::array<arena::Vector<elf::Rela>, 3> support_relocations;

  // ---- Planning. ----
  arena::Vector<Relocation> relocations;  // in the order of the input
  arena::Vector<Index> deferred;          // by place, once there is a layout
  arena::Vector<Slot> slots;
  arena::Vector<Stub> stubs;
  arena::Vector<Symbol*> imports;
  arena::Vector<Symbol*> exports;

  // ---- The layout, and the result: a shared library, whose file offsets are its addresses. ----
  arena::Vector<Output> outputs;
  os::Mapping image;
  uint64_t image_size = 0;
};

}  // namespace dlgraft::objects
