// Strings and memory.
#include <algorithm>
#include <cstring>
#include <string>

#include "bridge/common.h"

namespace dlgraft::bridge::newer {
namespace {

template <typename Char>
size_t copy_within(Char* to, const Char* from, size_t size) {
  const std::basic_string_view<Char> text(from);
  if (size != 0) to[text.copy(to, size - 1)] = 0;
  return text.size();
}

template <typename Char>
size_t append_within(Char* to, const Char* from, size_t size) {
  const auto used = static_cast<size_t>(std::find(to, to + size, 0) - to);
  return used + copy_within(to + used, from, size - used);
}

}  // namespace

#define BRIDGED_BOUNDED(name, Char, function)                                                                        \
  BRIDGED_SINCE(2.38, size_t, name, (Char * to, const Char* from, size_t size)) { return function(to, from, size); } \
  BRIDGED_SINCE(2.38, size_t, __##name##_chk, (Char * to, const Char* from, size_t size, size_t room)) {             \
    check_room(size, room);                                                                                          \
    return function(to, from, size);                                                                                 \
  }
BRIDGED_BOUNDED(strlcpy, char, copy_within)
BRIDGED_BOUNDED(strlcat, char, append_within)
BRIDGED_BOUNDED(wcslcpy, wchar_t, copy_within)
BRIDGED_BOUNDED(wcslcat, wchar_t, append_within)

// No compiler can see through the binding of an import, and drop the call.
BRIDGE_ALIAS_SINCE(2.43, memset_explicit, memset)
BRIDGED_SINCE(2.43, void*, __memset_explicit_chk, (void* block, int value, size_t size, size_t room)) {
  check_room(size, room);
  return std::memset(block, value, size);
}

BRIDGE_ALIAS_SINCE(2.43, free_sized, free)
BRIDGE_ALIAS_SINCE(2.43, free_aligned_sized, free)
BRIDGED_SINCE(2.43, size_t, memalignment, (const void* block)) {
  return address_of(block).value & (0 - address_of(block).value);
}

}  // namespace dlgraft::bridge::newer
