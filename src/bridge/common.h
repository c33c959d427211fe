// What the bridge's functions share.
#pragma once

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <memory>

#include "base/lifetime.h"
#include "bridge/rows.h"
#include "os/process.h"

// Declares `arguments`, for those after `last`.
#define BRIDGE_ARGUMENTS(last) \
  va_list arguments;           \
  va_start(arguments, last);   \
  const dlgraft::ScopeExit end_arguments([&] { va_end(arguments); })

namespace dlgraft::bridge {

template <typename T>
T failing(int error_number, T result) {
  errno = error_number;
  return result;
}

// Their callers are C, so nothing here may throw for want of memory.
struct FreeBlock {
  void operator()(void* block) const { std::free(block); }
};
template <typename T>
using Block = std::unique_ptr<T, FreeBlock>;
// Zeroed, or null.
template <typename T>
Block<T[]> allocate(size_t count) {
  return Block<T[]>(static_cast<T*>(std::calloc(count, sizeof(T[1]))));
}

// Ends the process as a failed check of _FORTIFY_SOURCE does.
[[noreturn]] inline void end_for(std::string_view line) {
  os::write_to_stderr(line);
  std::abort();
}
inline void check_room(size_t wanted, size_t room) {
  if (wanted > room) end_for("*** buffer overflow detected ***: terminated\n");
}

}  // namespace dlgraft::bridge
