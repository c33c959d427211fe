// From the host's errors to Windows'. Whatever in this folder can fail sets the calling thread's last error.
#pragma once

#include "base/result.h"
#include "win32/thread.h"

namespace dlgraft::win32 {

ErrorCode error_from_errno(int error_number);

inline Failure failure(const Error& error) { return failure(error_from_errno(error.system_error)); }

// True, or false with the last error set.
template <typename T>
bool succeeded(const Result<T>& result) {
  if (!result) failure(result.error());
  return static_cast<bool>(result);
}

}  // namespace dlgraft::win32
