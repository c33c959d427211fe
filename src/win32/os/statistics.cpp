#include "win32/os/statistics.h"

#include <unistd.h>

#include <cstdlib>

#include "os/file_system.h"

namespace dlgraft::os {
namespace {

uint64_t figure_after(const std::string& text, std::string_view label) {
  const size_t at = text.find(label);
  return at != std::string::npos ? std::strtoull(text.c_str() + at + label.size(), nullptr, 10) : 0;
}

}  // namespace

std::optional<MachineTimes> machine_times() {
  std::string text = read_system_file("/proc/stat");
  if (!text.starts_with("cpu ")) return std::nullopt;
  const uint64_t tick_ns = 1'000'000'000 / static_cast<uint64_t>(sysconf(_SC_CLK_TCK));
  MachineTimes times;
  char* rest = text.data() + 3;
  // The columns: user, nice, system, idle, waiting for I/O, and two kinds of interrupt.
  for (uint64_t* sum :
       {&times.user, &times.user, &times.kernel, &times.idle, &times.idle, &times.kernel, &times.kernel}) {
    *sum += std::strtoull(rest, &rest, 10) * tick_ns;
  }
  return times;
}

MachineLoad machine_load() {
  const std::string memory = read_system_file("/proc/meminfo");
  const auto bytes = [&](std::string_view label) { return figure_after(memory, label) * 1024; };
  return {bytes("\nCommitted_AS:"),
          bytes("\nCommitLimit:"),
          bytes("\nCached:"),
          bytes("\nSlab:"),
          static_cast<uint32_t>(figure_after(read_system_file("/proc/sys/fs/file-nr"), "")),
          static_cast<uint32_t>(figure_after(read_system_file("/proc/loadavg"), "/"))};
}

std::optional<Transfers> transfers_of_process() {
  const std::string text = read_system_file("/proc/self/io");
  if (text.empty()) return std::nullopt;
  return Transfers{figure_after(text, "syscr:"), figure_after(text, "syscw:"), figure_after(text, "rchar:"),
                   figure_after(text, "wchar:")};
}

uint32_t parent_process_id() { return static_cast<uint32_t>(getppid()); }

}  // namespace dlgraft::os
