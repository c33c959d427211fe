// Makes the host's unwinders see dlgraft's images, by pointing their GOT slots for _dl_find_object or dl_iterate_phdr
// at dlgraft's versions. Unlike __register_frame this costs other throws nothing, and unlike exporting those names it
// works however dlgraft itself was loaded.
#pragma once

#include "base/function_ref.h"
#include "link/scope.h"

namespace dlgraft::runtime {

// Does nothing for a module without an unwinder. It must be fully relocated. Calls must not overlap in time.
// `is_earlier_hook` is asked about what a slot held: another copy of dlgraft may have been there first, and then it
// gets what this copy cannot answer.
Result<void> hook_unwinder(const link::Object& module, FunctionRef<bool(Address)> is_earlier_hook);

}  // namespace dlgraft::runtime
