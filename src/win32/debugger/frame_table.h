// A DLL's unwind tables in DWARF's form, which is the one that Linux's debuggers read.
#pragma once

#include "windows/loader.h"

namespace dlgraft::win32::debugger {

struct FunctionExtent {
  LinkAddress start;
  uint32_t size;
};

struct FrameTable {
  std::vector<std::byte> debug_frame;     // a .debug_frame section, for where the DLL lies
  std::vector<FunctionExtent> functions;  // those that have unwind data, in order
};

FrameTable frame_table_of(const windows::ModuleView& module, const pe::Headers& headers);

}  // namespace dlgraft::win32::debugger
