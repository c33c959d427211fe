// Undoing a frame of x64 Windows code.
//
// A function's table lists the steps of its prologue, last first, each with the offset at which it is complete. An
// epilogue has no steps: it keeps to a few instructions, and is undone by running what is left of it. Version 2 lists
// where the epilogues are, and in version 1 they are told by their shape. A part that the optimiser moved has an entry
// of its own, chained to the function's. A function without an entry is a leaf that leaves rsp alone.
#pragma once

#include "win32/arch/unwinding.h"

namespace dlgraft::arch::win_x64 {

enum Register : uint8_t { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15 };

// The layout of FXSAVE.
struct FloatingState {
  uint16_t control_word;
  uint16_t other_x87_words[11];
  uint32_t mxcsr;
  uint32_t mxcsr_mask;
  Vector x87[8];
  Vector xmm[16];
  std::byte reserved[96];
};

// CONTEXT.
struct Context {
  uint64_t home[6];
  uint32_t flags;
  uint32_t mxcsr;
  uint16_t cs, ds, es, fs, gs, ss;
  uint32_t eflags;
  uint64_t debug[6];
  uint64_t r[16];
  uint64_t pc;
  FloatingState floating;
  std::byte unused[0x1d0];

  // CONTEXT_FULL and CONTEXT_SEGMENTS.
  static constexpr uint32_t all_captured = 0x10000f;

  uint64_t& sp() { return r[rsp]; }
  uint64_t sp() const { return r[rsp]; }
  uint64_t& result() { return r[rax]; }
  // Where the register that DWARF gives this number is kept. Empty if it is not.
  std::span<std::byte> dwarf_register(uint64_t number);
};
static_assert(offsetof(Context, r) == 0x78 && offsetof(Context, floating.xmm) == 0x1a0 && sizeof(Context) == 0x4d0);

// KNONVOLATILE_CONTEXT_POINTERS: where on the stack each register was found.
struct SavedAt {
  uint64_t xmm[16];
  uint64_t r[16];
};

// _JUMP_BUFFER.
struct JumpBuffer {
  uint64_t frame;
  uint64_t rbx, sp, rbp, rsi, rdi, r12, r13, r14, r15, pc;
  uint32_t mxcsr;
  uint16_t control_word;
  uint16_t spare;
  uint64_t xmm6_to_15[20];

  void restore_into(Context& context) const;
};
static_assert(sizeof(JumpBuffer) == 256);

struct RuntimeFunction {
  uint32_t begin;
  uint32_t end;
  uint32_t unwind_info;  // if odd, one past the RVA of another entry, which stands for this one
};
using Tables = UnwindTables<RuntimeFunction>;

// Null for a leaf.
const RuntimeFunction* find_function(const Tables& tables, uint32_t rva);

// These are for debuggers. The shape is empty if the tables are damaged.
using arch::FunctionShape;
FunctionShape shape_of(const Tables& tables, RuntimeFunction function);
inline constexpr uint8_t dwarf_stack_pointer = 7, dwarf_return_address = 16;
inline constexpr uint32_t instruction_alignment = 1;

// Turns the context of a function that stands at `rva` into its caller's. Nothing if the tables or the stack are
// damaged, and then the context is of no use.
std::optional<UnwoundFrame> unwind_function(const Tables& tables, RuntimeFunction function, uint32_t rva,
                                            const Memory& stack, Context& context, SavedAt* saved_at = nullptr);
bool unwind_leaf(const Memory& stack, Context& context);

// How far before a return address its call is sought. Compilers pad a call that ends a function or a scope.
inline constexpr uint32_t call_distance = 0;
// What a call pushes.
inline constexpr uint32_t return_address_size = 8;

// Where a catch funclet keeps its function's establisher frame, given the offset that the compiler states.
constexpr uint64_t parent_frame_slot(uint64_t establisher, uint32_t offset) { return establisher + offset; }

}  // namespace dlgraft::arch::win_x64
