#include "link/sysroot.h"

#include "os/file.h"

namespace dlgraft::link {

std::string follow_links_below(std::string_view sysroot, const std::string& path) {
  if (!path.starts_with(concat(sysroot, "/"))) return path;
  constexpr unsigned most_links = 40;  // as in the kernel
  std::string reached(sysroot);
  std::string ahead = path.substr(sysroot.size());
  for (unsigned links = 0; !ahead.empty();) {
    std::string_view rest = ahead;
    const std::string step(take_field(rest, "/"));
    ahead = std::string(rest);
    if (step == ".." && reached.size() > sysroot.size()) reached.resize(reached.rfind('/'));
    if (step.empty() || step == "." || step == "..") continue;
    std::string next = join_path(reached, step);
    const auto target = os::link_target(next.c_str());
    if (!target) {
      reached = std::move(next);
      continue;
    }
    if (++links > most_links) return {};
    if (target->starts_with('/')) reached = sysroot;
    ahead = concat(*target, "/", ahead);
  }
  return reached;
}

}  // namespace dlgraft::link
