// The values of GetLastError. Whatever in this folder can fail sets the calling thread's last error, as Windows does.
#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>

#include "base/result.h"

namespace dlgraft::win32 {

enum class SystemError : uint32_t {
  success = 0,
  invalid_function = 1,
  file_not_found = 2,
  path_not_found = 3,
  too_many_open_files = 4,
  access_denied = 5,
  invalid_handle = 6,
  not_enough_memory = 8,
  invalid_data = 13,
  outofmemory = 14,
  not_same_device = 17,
  no_more_files = 18,
  write_protect = 19,
  bad_length = 24,
  gen_failure = 31,
  sharing_violation = 32,
  lock_violation = 33,
  handle_eof = 38,
  not_supported = 50,
  bad_netpath = 53,
  file_exists = 80,
  invalid_parameter = 87,
  broken_pipe = 109,
  buffer_overflow = 111,
  disk_full = 112,
  insufficient_buffer = 122,
  invalid_name = 123,
  mod_not_found = 126,
  negative_seek = 131,
  seek_on_device = 132,
  dir_not_empty = 145,
  signal_refused = 156,
  not_locked = 158,
  busy = 170,
  already_exists = 183,
  envvar_not_found = 203,
  filename_exced_range = 206,
  file_too_large = 223,
  no_data = 232,
  more_data = 234,
  wait_timeout = 258,
  no_more_items = 259,
  directory = 267,
  not_owner = 288,
  too_many_posts = 298,
  mr_mid_not_found = 317,
  invalid_address = 487,
  io_incomplete = 996,
  noaccess = 998,
  invalid_flags = 1004,
  file_invalid = 1006,
  no_unicode_translation = 1113,
  io_device = 1117,
  invalid_lock_range = 307,
  mapped_alignment = 1132,
  too_many_links = 1142,
  not_found = 1168,
  user_mapped_file = 1224,
  privilege_not_held = 1314,
  no_system_resources = 1450,
  working_set_quota = 1453,
  timeout = 1460,
  resource_type_not_found = 1813,
  resource_lang_not_found = 1815,
  cant_resolve_filename = 1921,
  not_a_reparse_point = 4390,
};

SystemError error_from_errno(int error_number);

// Turns into zero, null or nothing: the way in which most Windows functions report failure.
struct Failure {
  template <typename T>
  requires std::is_scalar_v<T>
  operator T() const { return T(); }
  template <typename T>
  operator std::optional<T>() const {
    return std::nullopt;
  }
};

// These set the last error:  return failure(SystemError::invalid_handle);
Failure failure(SystemError error);
inline Failure failure(const Error& error) { return failure(error_from_errno(error.system_error)); }
// For the functions that say more about their success, such as that the object existed already.
void set_system_error(SystemError error);
SystemError system_error();

// True, or false with the last error set.
template <typename T>
bool succeeded(const Result<T>& result) {
  if (!result) failure(result.error());
  return static_cast<bool>(result);
}

}  // namespace dlgraft::win32
