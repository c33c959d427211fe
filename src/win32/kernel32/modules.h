// What others need to know of the loaded DLLs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "win32/types.h"

namespace dlgraft::win32 {

// A Windows path. Null stands for the host program.
std::optional<std::string> path_of_module(HMODULE module);
// The program first. Only for a function of which needs_calling_dll() is true.
std::vector<HMODULE> modules_seen_by_caller();

// MODULEINFO.
struct ModuleExtent {
  void* base;
  DWORD size;
  void* entry_point;
};
std::optional<ModuleExtent> extent_of_module(HMODULE module);

}  // namespace dlgraft::win32
