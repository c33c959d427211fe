// Undoing a frame of ARM64 Windows code.
//
// Each unwind code stands for one instruction of a prologue or an epilogue, so the pc alone tells how many codes apply
// and no instruction is read. A function with a prologue of the usual form has no codes: its entry packs the sizes,
// from which the instructions follow. A function without an entry is a leaf that leaves sp and lr alone.
#pragma once

#include "win32/arch/unwinding.h"

namespace dlgraft::arch::win_arm64 {

inline constexpr uint8_t fp = 29;
inline constexpr uint8_t lr = 30;

// CONTEXT.
struct Context {
  uint32_t flags;
  uint32_t cpsr;
  uint64_t x[31];
  uint64_t stack_pointer;
  uint64_t pc;
  Vector v[32];
  uint32_t fpcr;
  uint32_t fpsr;
  std::byte debug[0x78];

  // CONTEXT_FULL.
  static constexpr uint32_t all_captured = 0x400007;
  // CONTEXT_UNWOUND_TO_CALL: pc is a return address.
  static constexpr uint32_t unwound_to_call = 0x20000000;

  uint64_t& sp() { return stack_pointer; }
  uint64_t sp() const { return stack_pointer; }
  uint64_t& result() { return x[0]; }
  // Where the register that DWARF gives this number is kept. Empty if it is not.
  std::span<std::byte> dwarf_register(uint64_t number);
};
static_assert(offsetof(Context, pc) == 0x108 && offsetof(Context, fpcr) == 0x310 && sizeof(Context) == 0x390);

// KNONVOLATILE_CONTEXT_POINTERS: where on the stack each register was found.
struct SavedAt {
  uint64_t x19_to_lr[12];
  uint64_t d8_to_d15[8];
};

// The registers that a funclet shares with its function: DISPATCHER_CONTEXT_NONVOLREG_ARM64.
struct FuncletRegisters {
  explicit FuncletRegisters(const Context& context);

  uint64_t x19_to_fp[11];
  uint64_t d8_to_d15[8];
};

// _JUMP_BUFFER.
struct JumpBuffer {
  uint64_t frame;
  uint64_t reserved;
  uint64_t x19_to_fp[11];
  uint64_t pc;
  uint64_t sp;
  uint32_t fpcr;
  uint32_t fpsr;
  uint64_t d8_to_d15[8];

  void restore_into(Context& context) const;
};
static_assert(sizeof(JumpBuffer) == 192);

struct RuntimeFunction {
  uint32_t begin;
  uint32_t unwind_data;  // packed, or an RVA if the low two bits are zero
};
using Tables = UnwindTables<RuntimeFunction>;

// Null for a leaf.
const RuntimeFunction* find_function(const Tables& tables, uint32_t rva);

// These are for debuggers. The shape is empty if the tables are damaged.
using arch::FunctionShape;
FunctionShape shape_of(const Tables& tables, RuntimeFunction function);
inline constexpr uint8_t dwarf_stack_pointer = 31, dwarf_return_address = 30;
inline constexpr uint32_t instruction_alignment = 4;

// Turns the context of a function that stands at `rva` into its caller's. Nothing if the tables or the stack are
// damaged, and then the context is of no use. A return address that was signed keeps its signature.
std::optional<UnwoundFrame> unwind_function(const Tables& tables, RuntimeFunction function, uint32_t rva,
                                            const Memory& stack, Context& context, SavedAt* saved_at = nullptr);
bool unwind_leaf(const Memory& stack, Context& context);

// How far before a return address its call is sought. A call may be the last instruction of a function or a scope.
inline constexpr uint32_t call_distance = 4;
// What a call pushes.
inline constexpr uint32_t return_address_size = 0;

// Where a catch funclet finds its function's establisher frame: its caller leaves it at the top of the stack.
constexpr uint64_t parent_frame_slot(uint64_t establisher, uint32_t /*offset*/) { return establisher; }

}  // namespace dlgraft::arch::win_arm64
