#include <optional>

#include "base/demangle.h"
#include "os/thread_facts.h"

size_t dlgraft::stack_left() {
  static constinit thread_local std::optional<Address> lowest;
  if (!lowest) lowest = os::stack_range().low;
  return address_of(__builtin_frame_address(0)) - *lowest;
}
