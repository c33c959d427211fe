// What the folder of each CPU gives the rest of the bridge.
#pragma once

#include <setjmp.h>

#include "base/units.h"

namespace dlgraft::bridge::from_glibc {

// The stack pointer that a longjmp would restore.
Address stack_pointer_in(const jmp_buf target);
// sizeof(struct utmp) in glibc.
size_t login_record_size();
// What glibc's ilogb gives.
int exponent_of_zero();
int exponent_of_nan();

}  // namespace dlgraft::bridge::from_glibc
