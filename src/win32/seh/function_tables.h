// Finding the unwind entry of an address, in a DLL or in a table that was added at run time.
#pragma once

#include "win32/seh/live_memory.h"
#include "win32/seh/records.h"

namespace dlgraft::win32::seh {

struct WindowsCode {
  ImageMemory image;
  std::span<const RuntimeFunction> functions;  // empty where there is no sorted table
  const RuntimeFunction* function;             // null for a leaf
  std::string_view path;                       // empty outside a DLL

  arch::windows::Tables tables() const { return {image, functions}; }
};

// Nothing if `address` is not Windows code.
std::optional<WindowsCode> find_code(uint64_t address);
// Unlike find_code(), it runs no callback of a DLL.
bool is_windows_code(uint64_t address);

}  // namespace dlgraft::win32::seh
