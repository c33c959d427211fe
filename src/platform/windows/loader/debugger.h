#pragma once

#include "platform/windows/system.h"

namespace dlgraft::loader {

// Windows has no documented way to add to a debugger's modules. This gives the command that does so in WinDbg.
inline void tell_debugger(std::string_view path, Address start, uint64_t size) {
  if (!IsDebuggerPresent()) return;
  const std::string line =
      concat("dlgraft has mapped a module: .reload ", Untrusted{path}, "=", Hex{start.value}, ",", Hex{size}, "\n");
  OutputDebugStringW(platform::widen(line).c_str());
}

}  // namespace dlgraft::loader
