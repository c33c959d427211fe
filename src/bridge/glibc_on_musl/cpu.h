// What the folder of each CPU gives the rest of the bridge.
#pragma once

#include <setjmp.h>

#include <cstddef>

#include "base/units.h"
#include "bridge/rows.h"

namespace dlgraft::bridge::from_glibc {

// The stack pointer that a longjmp would restore.
Address stack_pointer_in(const jmp_buf target);
// sizeof(struct utmp) in glibc.
size_t login_record_size();
// What glibc's ilogb gives.
int exponent_of_zero();
int exponent_of_nan();

int bridged_feenableexcept(int exceptions) BRIDGE_LABEL(feenableexcept, 2.0);
int bridged_fedisableexcept(int exceptions) BRIDGE_LABEL(fedisableexcept, 2.0);

}  // namespace dlgraft::bridge::from_glibc
