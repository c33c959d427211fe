// What the unwinders of both architectures share. They are pure: each byte comes through a Memory, which may refuse.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "windows/memory.h"

namespace dlgraft::arch {

using dlgraft::windows::Memory;

// Bytes whose first one stands at `origin`.
class BytesAt final : public Memory {
 public:
  explicit BytesAt(Bytes bytes, uint64_t origin = 0) : bytes_(bytes), origin_(origin) {}

  bool copy(uint64_t position, void* out, size_t size) const override {
    const auto range = bytes_.slice(position - origin_, size);
    if (range && size != 0) std::memcpy(out, range->data(), size);
    return range.has_value();
  }

 private:
  Bytes bytes_;
  uint64_t origin_;
};

// The code and tables of one PE image. Positions in `bytes` are RVAs.
template <typename RuntimeFunction>
struct UnwindTables {
  const Memory& bytes;
  std::span<const RuntimeFunction> functions;  // by rising address

  // The last entry that begins at or before `rva`.
  const RuntimeFunction* last_from(uint32_t rva) const {
    size_t low = 0;
    for (size_t high = functions.size(); low < high;) {
      const size_t middle = low + (high - low) / 2;
      if (functions[middle].begin <= rva) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low == 0 ? nullptr : &functions[low - 1];
  }
};

// The phases for which a function wants its handler called: UNW_FLAG_EHANDLER and UNW_FLAG_UHANDLER.
inline constexpr uint32_t search_phase = 1;
inline constexpr uint32_t unwind_phase = 2;

// What undoing one function's frame has found.
struct UnwoundFrame {
  uint64_t establisher = 0;     // the address by which handlers know the frame
  uint32_t handler_phases = 0;  // none in a prologue or an epilogue
  uint32_t handler = 0;         // RVAs
  uint32_t handler_data = 0;
  bool caller_interrupted = false;  // the caller's pc is the next instruction to run, not a return address
};

struct FunctionShape {
  uint32_t size = 0;
  // The frame may change with each instruction in this many of its first bytes. The rest are taken to be like the last.
  uint32_t varying_size = 0;
};

// A 128-bit register.
struct alignas(16) Vector {
  uint64_t low;
  uint64_t high;
};

}  // namespace dlgraft::arch
