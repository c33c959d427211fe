// Targets for a runtime::Thunk that stands between the host, a DLL and the Windows runtime.
// Every argument reaches the function untouched.
#pragma once

extern "C" {
// The context is a function of a DLL. Attaches the thread if need be, makes its TEB current, and jumps there.
[[gnu::visibility("hidden")]] void win32_enter_dll();
// The context is two pointers. Stores the second in win32_calling_dll, and jumps to the first.
[[gnu::visibility("hidden")]] void win32_note_calling_dll();
// The context is a function of the host. Calls it with up to 128 bytes of stack arguments, then restores the TEB.
[[gnu::visibility("hidden")]] void win32_leave_for_host();
// Not a target: it stands in for any function, and gives zero as an integer, a pointer or a floating-point number.
[[gnu::visibility("hidden")]] void win32_return_zero();
}
