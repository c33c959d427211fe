// What explain() adds for an object file or an archive: the part of each relocation that a link editor works out, and
// the GOT slots and stubs that the link makes.
#pragma once

#include "inspect/explain/disassembly.h"

namespace dlgraft::inspect::explain {

// A position in one of an Explanation's lists.
using Index = uint32_t;
inline constexpr Index no_index = ~Index{0};

// X is a formula's result. Its bits from `low` to `high` go into the place, from bit `at` up.
struct BitRun {
  unsigned high = 0;
  unsigned low = 0;
  unsigned at = 0;
};

// How a type puts X into its place.
struct Field {
  std::vector<BitRun> runs = {};  // the place's highest bits first
  uint64_t mask = 0;
  bool is_whole_bytes = true;
  std::optional<std::pair<int64_t, int64_t>> range = std::nullopt;  // the least and the greatest X, where it is checked
};

struct InputSection {
  std::string_view member;  // empty outside an archive
  std::string_view name;
};

// One instruction as the compiler wrote it, and as it runs.
struct Rewrite {
  Instruction before;
  std::optional<Instruction> after;  // nothing unless the value is known
  uint8_t field_at = 0;              // in bytes
};

// One relocation of an object file. It goes with the row of the same index.
struct Patch {
  Index section = 0;    // an input section
  uint64_t offset = 0;  // in that
  uint64_t base = 0;    // what the formula's first letter stands for, if the value is known
  uint64_t after = 0;   // the place's new contents, likewise
  // An x86-64 CPU counts a distance from the end of the instruction, which lies this far behind the place.
  uint8_t lag = 0;
  Index slot = no_index;
  Index stub = no_index;
  Index sequence = no_index;
  Index load_row = no_index;  // the relocation for the loader that it becomes
  std::optional<Rewrite> rewrite = std::nullopt;
  std::optional<LinkAddress> detour = std::nullopt;  // where its instruction was moved, since X is out of range
};

// Relocations that make one address between them, such as an ADRP and its :lo12:.
struct Sequence {
  std::vector<Index> rows;  // the one that starts it first
  std::string_view result;  // what they make
  std::optional<uint64_t> value;
};

struct GotSlot {
  LinkAddress address;
  uint64_t size = 0;
  std::string_view holds;
  std::string_view symbol;       // empty for the image's own TLS module
  std::vector<Index> rows = {};  // that fill it at load
};

struct Stub {
  std::string_view symbol;
  Index slot = 0;
  LinkAddress address;
  Listing code;
};

struct ObjectLink {
  size_t member_count = 0;
  uint64_t image_size = 0;  // of the shared library that the link makes, in which the mappings' offsets are
  LinkAddress got;
  std::vector<InputSection> sections;
  std::vector<Patch> patches;
  std::vector<Sequence> sequences;
  std::vector<GotSlot> slots;
  std::vector<Stub> stubs;
};

}  // namespace dlgraft::inspect::explain
