#pragma once

#include <string>
#include <string_view>

namespace dlgraft::link {

// Where `path` leads for a system whose root is `sysroot`: there, a link to /lib means the sysroot's. A path outside it
// comes back as it is, and one whose links loop comes back empty.
[[gnu::cold]] std::string follow_links_below(std::string_view sysroot, const std::string& path);

}  // namespace dlgraft::link
