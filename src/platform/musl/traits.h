// What other code must know of this platform when it is compiled.
#pragma once

namespace dlgraft::platform {

// Whether the C library cannot forget the exit and fork handlers of an image that is unloaded.
inline constexpr bool keeps_handlers_for_good = true;

}  // namespace dlgraft::platform
