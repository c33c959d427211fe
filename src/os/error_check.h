// For the wrappers of calls that return a negative number and set errno.
#pragma once

#include <cerrno>

#include "os/error.h"

namespace dlgraft::os {

inline Result<void> checked(long returned, const char* action) {
  if (returned < 0) return system_error(errno, action);
  return {};
}

}  // namespace dlgraft::os
