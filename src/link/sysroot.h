#pragma once

#include <string_view>

#include "base/arena.h"

namespace dlgraft::link {

// Where `path` leads for a system whose root is `sysroot`: there, a link to /lib means the sysroot's. A path outside it
// comes back as it is, and one whose links loop comes back empty.
[[gnu::cold]] arena::String follow_links_below(std::string_view sysroot, const arena::String& path);

}  // namespace dlgraft::link
