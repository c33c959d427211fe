#include "link/sysroot.h"

#include "os/file.h"

namespace dlgraft::link {

arena::String follow_links_below(std::string_view sysroot, const arena::String& path) {
  if (!path.starts_with(arena::concat(sysroot, "/"))) return path;
  constexpr unsigned most_links = 40;  // as in the kernel
  arena::String reached(sysroot);
  arena::String ahead = path.substr(sysroot.size());
  for (unsigned links = 0; !ahead.empty();) {
    std::string_view rest = ahead;
    const arena::String step(take_field(rest, "/"));
    ahead = arena::String(rest);
    if (step == ".." && reached.size() > sysroot.size()) reached.resize(reached.rfind('/'));
    if (step.empty() || step == "." || step == "..") continue;
    arena::String next = arena::join_path(reached, step);
    const auto target = os::link_target(next.c_str());
    if (!target) {
      reached = std::move(next);
      continue;
    }
    if (++links > most_links) return {};
    if (target->starts_with('/')) reached = sysroot;
    ahead = arena::concat(*target, "/", ahead);
  }
  return reached;
}

}  // namespace dlgraft::link
