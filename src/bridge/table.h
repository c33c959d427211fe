// The layout of what make_table.py writes. It holds no pointer, and so costs a process nothing until it is read.
#pragma once

#include <cstdint>

namespace dlgraft::bridge {

// GLIBC_2.3.4 is 304.
using Release = uint16_t;

struct Row {
  enum class Kind : uint8_t { defined, computed, alias, shared, left_out };

  uint32_t hash;
  uint16_t name;    // into `text`
  uint16_t detail;  // into `definitions` for the first two kinds, and otherwise into `text`
  Release since;
  Release before;  // zero if it has no end
  Kind kind;
  uint8_t crossings;  // a bit for each
};

namespace table {

// By hash. The rows of one name come with the narrowest range of versions first.
extern const Row rows[];
extern const uint32_t row_count;
extern const char text[];
// Each is the distance from itself, or zero for a function of another host's.
extern const int32_t definitions[] asm("dlgraft.bridge.definitions");
extern const uint64_t digest;

}  // namespace table
}  // namespace dlgraft::bridge
