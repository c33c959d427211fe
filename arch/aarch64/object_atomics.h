// GCC and Clang turn an atomic operation into a call such as __aarch64_ldadd4_acq_rel, which only libgcc.a defines.
#pragma once

#include "arch/object_code.h"

namespace dlgraft::arch {

// The function of that name, as a loop of exclusive accesses, which every aarch64 CPU has. Nothing for another name.
std::optional<Snippet> outline_atomic(std::string_view name);

}  // namespace dlgraft::arch
