// An ELF object's segments and exports, as the public interface lists them. Each goes on until `visit` returns false.
#pragma once

#include <dlgraft/dlgraft.h>

#include "base/function_ref.h"
#include "link/scope.h"

namespace dlgraft::link {

void for_each_segment(const Object& object, FunctionRef<bool(const dlgraft_segment&)> visit);
void for_each_export(const Object& object, FunctionRef<bool(const dlgraft_export&)> visit);

}  // namespace dlgraft::link
