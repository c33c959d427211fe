#include "os/system.h"

#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>

#include "os/error_check.h"
#include "os/file_system.h"
#include "os/process.h"

namespace dlgraft::os {
namespace {

// The number after `label`, in a file such as /proc/meminfo.
std::optional<uint64_t> labelled_number(const std::string& text, std::string_view label) {
  const size_t at = text.find(label);
  if (at == std::string::npos) return std::nullopt;
  return std::strtoull(text.c_str() + at + label.size(), nullptr, 10);
}

uint32_t first_number_in(const std::string& path, uint32_t otherwise = 0) {
  const std::string text = read_system_file(path);
  return text.empty() ? otherwise : static_cast<uint32_t>(std::strtoul(text.c_str(), nullptr, 10));
}

}  // namespace

MachineMemory machine_memory() {
  struct sysinfo info = {};
  sysinfo(&info);
  const uint64_t unit = info.mem_unit;
  const auto available_kib = labelled_number(read_system_file("/proc/meminfo"), "MemAvailable:");
  return {.total = info.totalram * unit,
          .available = available_kib ? *available_kib * 1024 : info.freeram * unit,
          .total_swap = info.totalswap * unit,
          .free_swap = info.freeswap * unit};
}

ProcessMemory process_memory() {
  const std::string status = read_system_file("/proc/self/status");
  const auto bytes = [&](std::string_view label) { return labelled_number(status, label).value_or(0) * 1024; };
  rlimit lock_limit{};
  getrlimit(RLIMIT_MEMLOCK, &lock_limit);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return {.mapped = bytes("\nVmSize:"),
          .peak_mapped = bytes("\nVmPeak:"),
          .resident = bytes("\nVmRSS:"),
          .peak_resident = bytes("\nVmHWM:"),
          .private_data = bytes("\nVmData:"),
          .lock_limit = lock_limit.rlim_cur,
          .page_faults = static_cast<uint64_t>(usage.ru_minflt + usage.ru_majflt)};
}

ProcessorPlace place_of_processor(uint32_t processor) {
  const std::string folder = concat("/sys/devices/system/cpu/cpu", processor);
  ProcessorPlace place{.core = first_number_in(folder + "/topology/thread_siblings_list", processor),
                       .package = first_number_in(folder + "/topology/physical_package_id")};
  for (int index = 0;; ++index) {
    const std::string cache = concat(folder, "/cache/index", index, "/");
    const std::string type = read_system_file(cache + "type");
    if (type.empty()) return place;
    place.caches.push_back({.level = static_cast<uint8_t>(first_number_in(cache + "level")),
                            .holds_code = !type.starts_with("Data"),
                            .holds_data = !type.starts_with("Instruction"),
                            .ways = static_cast<uint8_t>(first_number_in(cache + "ways_of_associativity")),
                            .line_size = static_cast<uint16_t>(first_number_in(cache + "coherency_line_size")),
                            .size = first_number_in(cache + "size") * 1024,
                            .first_sharer = first_number_in(cache + "shared_cpu_list", processor)});
  }
}

std::string machine_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

// Not getpwuid, which would load the name service's libraries into the host.
std::optional<std::string> login_name() {
  const std::string accounts = read_system_file("/etc/passwd");
  const std::string user = concat(geteuid());
  for (std::string_view lines = accounts; !lines.empty();) {
    std::string_view fields = take_field(lines, "\n");
    const std::string_view name = take_field(fields, ":");
    take_field(fields, ":");
    if (take_field(fields, ":") == user) return std::string(name);
  }
  for (const char* variable : {"LOGNAME", "USER"}) {
    if (const std::string_view name = environment_variable(variable); !name.empty()) return std::string(name);
  }
  return std::nullopt;
}

bool is_being_traced() { return labelled_number(read_system_file("/proc/self/status"), "\nTracerPid:") > 0U; }

Result<void> random_bytes(std::span<std::byte> buffer) {
  while (!buffer.empty()) {
    const auto count = uninterrupted([&] { return getrandom(buffer.data(), buffer.size(), 0); });
    DLGRAFT_TRY(checked(count, "cannot get random bytes"));
    buffer = buffer.subspan(static_cast<size_t>(count));
  }
  return {};
}

Result<void> set_environment_variable(const char* name, const char* value) {
  return checked(value != nullptr ? setenv(name, value, 1) : unsetenv(name), "cannot set the variable");
}

void end_process_at_once(int status) { _exit(status); }

}  // namespace dlgraft::os
