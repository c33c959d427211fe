// For the wrappers of calls that return a negative number and set errno.
#pragma once

#include <cerrno>

#include "os/error.h"

namespace dlgraft::os {

inline Result<void> checked(long returned, const char* action) {
  if (returned < 0) return system_error(errno, action);
  return {};
}

// Makes a call again for as long as a signal interrupts it.
template <typename Call>
auto uninterrupted(Call call) {
  auto returned = call();
  while (returned < 0 && errno == EINTR) returned = call();
  return returned;
}

}  // namespace dlgraft::os
