// The CPU that this build runs on. arch/*/native holds the bodies.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "arch/architecture.h"
#include "arch/built_in_thunks.h"

namespace dlgraft::arch {

const Architecture& native();

// The ELF header of the module that dlgraft is linked into, found relative to the running code. That takes no
// relocation and no loader, so it serves a static or static-pie host too.
Address own_elf_header();

// The psABI's levels that this CPU reaches, the best first. Systems keep libraries for each in a folder of that name.
std::span<const std::string_view> hwcaps_folders();

Address thread_pointer();
Address call_ifunc_resolver(Address resolver);
// After writing code, and before running it.
void flush_instruction_cache(std::span<std::byte> code);
// Whether a debugger has put a breakpoint on an instruction.
bool is_breakpoint_at(Address code);
// The mmap bits that guard an image's indirect branches; none where the CPU cannot.
uint8_t branch_guard_protection();

// A thunk is code that jumps through a ThunkData, with a scratch register (r11, x16) pointing at it.
struct ThunkData {
  Address target;
  void* context;
};
inline constexpr size_t thunk_size = sizeof(ThunkData);
inline constexpr size_t built_in_thunk_count = DLGRAFT_BUILT_IN_THUNKS;

// The first integer arguments of a call.
using CallArguments = std::array<uint64_t, 3>;

// Call it before any code can reach dlgraft_arch_tlsdesc_dynamic or dlgraft_arch_resolve_and_call, which save every
// register.
void prepare_register_saving();

}  // namespace dlgraft::arch

// In assembly. None follows the C calling convention, so only their addresses are of use.
extern "C" {
// TLS descriptor functions. The descriptor's argument is:
// - static: the variable's offset from the thread pointer;
// - absent: the addend, for a weak symbol that nothing defines;
// - dynamic: the module's slot in the upper half, and the offset into its block in the lower.
[[gnu::visibility("hidden")]] void dlgraft_arch_tlsdesc_static();
[[gnu::visibility("hidden")]] void dlgraft_arch_tlsdesc_absent();
[[gnu::visibility("hidden")]] void dlgraft_arch_tlsdesc_dynamic();
// Thunk targets. The thunk's context starts with the address of a function.
// - call_with_context jumps to that function, with the context as its fourth argument.
// - resolve_and_call calls it with the context, and jumps to what it returns with every register intact.
// - choose_and_call calls it with the context and the CallArguments, which it may change, and jumps to what it returns.
[[gnu::visibility("hidden")]] void dlgraft_arch_call_with_context();
[[gnu::visibility("hidden")]] void dlgraft_arch_resolve_and_call();
[[gnu::visibility("hidden")]] void dlgraft_arch_choose_and_call();
// Thunks that need no generated code, thunk_size apart, and their data.
[[gnu::visibility("hidden")]] void dlgraft_arch_built_in_thunks();
[[gnu::visibility(
    "hidden")]] extern dlgraft::arch::ThunkData dlgraft_arch_thunk_data[dlgraft::arch::built_in_thunk_count];
// The pattern for further thunks, each of which has its data one block's size further on. It fills whole pages of any
// size that the CPU has, so that it can be mapped again by itself, and it never runs where it lies.
[[gnu::visibility("hidden")]] extern const std::byte dlgraft_arch_thunk_block[], dlgraft_arch_thunk_block_end[];
}

namespace dlgraft::arch {

inline size_t thunk_block_size() {
  return address_of(dlgraft_arch_thunk_block_end) - address_of(dlgraft_arch_thunk_block);
}

}  // namespace dlgraft::arch
