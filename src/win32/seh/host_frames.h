// Undoing a frame of ELF code, by its DWARF call frame information.
//
// libgcc's unwinder cannot do this here: it starts only from its own caller, and does not follow xmm6 to xmm15, which
// Windows code expects a call to preserve.
#pragma once

#include "win32/seh/records.h"

namespace dlgraft::win32::seh {

enum class HostStep : uint8_t { done, outermost, unknown_code };

// Turns the context into its caller's. `address` lies within the instruction that the frame is at.
HostStep unwind_host_frame(uint64_t address, const arch::Memory& stack, Context& context);

// The start of the ELF file that holds the Windows runtime, and whether `address` lies in that file's code.
Address runtime_base();
bool is_runtime_code(uint64_t address);

}  // namespace dlgraft::win32::seh
