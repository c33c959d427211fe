// What other code must know of this platform when it is compiled.
#pragma once

#include "platform/linux_traits.h"

namespace dlgraft::platform {

// Whether the C library cannot forget the exit and fork handlers of an image that is unloaded.
inline constexpr bool keeps_handlers_for_good = false;
// Whether the C library runs the destructors of thread_local variables. If not, a C++ runtime has a list of its own.
inline constexpr bool has_thread_destructors = true;

}  // namespace dlgraft::platform
