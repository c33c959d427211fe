// What a DLL in memory offers, as the public interface tells it.
#pragma once

#include <dlgraft/dlgraft.h>

#include "base/function_ref.h"
#include "pe/exports.h"

namespace dlgraft::loader {

void list_sections(const pe::Image& image, FunctionRef<bool(const dlgraft_segment&)> visit);
void list_exports(const pe::Image& image, const pe::Exports& exports, FunctionRef<bool(const dlgraft_export&)> visit);
// With the export that may have been meant. `version` may be null.
Error no_such_export(std::string_view path, const pe::Exports& exports, const char* symbol, const char* version);

}  // namespace dlgraft::loader
