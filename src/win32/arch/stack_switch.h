// Moving between stacks, for fibers.
#pragma once

namespace dlgraft::arch {

// Pushes the floating-point modes and every register that a call of the host's preserves, and stores the stack pointer
// in `*saved`. Then it takes `stack`: it calls `start` there if given one, as the outermost frame, and else it returns
// from the call that saved that stack pointer.
extern "C" [[gnu::visibility("hidden")]] void win32_switch_stack(void** saved, void* stack, void (*start)());

}  // namespace dlgraft::arch
