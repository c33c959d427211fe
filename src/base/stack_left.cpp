// For a link that has nothing better.
#include <cstdint>

#include "base/demangle.h"

namespace dlgraft {

[[gnu::weak]] size_t stack_left() { return SIZE_MAX; }

}  // namespace dlgraft
