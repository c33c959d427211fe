// What gdb is told of a DLL: an ELF file that has its addresses, names and frames, and none of its contents.
#pragma once

#include "windows/runtime.h"

namespace dlgraft::win32::debugger {

// A function that has unwind data and is not among `names` is called after its file and its RVA. The caller holds the
// loader's lock, also when it destroys the result.
std::unique_ptr<windows::Registration> describe(const windows::ModuleView& module, const pe::Image& image,
                                                std::vector<pe::NamedAddress> names);

}  // namespace dlgraft::win32::debugger
