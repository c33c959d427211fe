#pragma once

#include <string>

#include "base/units.h"

namespace dlgraft::win32::seh {

// What a report can say of a C++ exception. The text comes from a DLL.
struct ThrownObject {
  std::string type;
  Address standard_base = {};  // its std::exception, if it has one
  size_t what_slot = 0;        // in that base's virtual table
};

}  // namespace dlgraft::win32::seh
