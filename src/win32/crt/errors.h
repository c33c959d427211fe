// The C runtime's errno, whose values and storage are not the host's, and its answer to a bad argument.
#pragma once

#include <cstdint>

namespace dlgraft::win32::crt {

enum class Errno : int32_t {
  none = 0,
  no_entry = 2,
  interrupted = 4,
  bad_descriptor = 9,
  no_child = 10,
  no_memory = 12,
  access_denied = 13,
  exists = 17,
  cross_device = 18,
  invalid = 22,
  too_many_files = 24,
  no_space = 28,
  broken_pipe = 32,
  domain = 33,
  range = 34,
  deadlock = 36,
  not_implemented = 40,
  not_empty = 41,
  illegal_sequence = 42,
  truncated = 80,
  overflow = 132,
};

// _TRUNCATE: as a count, it lets an _s function cut its result short.
inline constexpr uint64_t truncate_to_fit = UINT64_MAX;

Errno current_errno();
// Each of these sets errno, and returns its new value.
Errno set_errno(Errno error);
// From GetLastError, which _doserrno keeps.
Errno set_errno_from_system();
// Calls the invalid-parameter handler, if one is set.
[[gnu::cold]] Errno invalid_parameter(Errno error = Errno::invalid);

// The same, for functions that report failure by a special result:  return failed(Errno::range, -1);
template <typename T>
T failed(Errno error, T result) {
  set_errno(error);
  return result;
}

template <typename T>
T failed_in_system(T result) {
  set_errno_from_system();
  return result;
}

template <typename T>
T rejected(T result, Errno error = Errno::invalid) {
  invalid_parameter(error);
  return result;
}

// The whole of an _s function that reports one value.
template <typename T>
Errno store_checked(T* target, T value) {
  if (target == nullptr) return invalid_parameter();
  *target = value;
  return Errno::none;
}

// Zero, or -1 with errno set from GetLastError.
inline int status_of(bool succeeded) { return succeeded ? 0 : failed_in_system(-1); }

}  // namespace dlgraft::win32::crt
