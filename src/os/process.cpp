#include "os/process.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <ctime>

#include "os/file.h"

namespace dlgraft::os {
bool is_privileged() { return getauxval(AT_SECURE) != 0; }

std::string_view environment_variable(const char* name) {
  const char* value = secure_getenv(name);
  return value ? value : "";
}

bool is_under_valgrind() {
  // No guarded static, whose lock a fork could leave held.
  enum class Answer : uint8_t { unknown, no, yes };
  static constinit std::atomic<Answer> answer{Answer::unknown};
  if (answer == Answer::unknown) {
    answer =
        environment_variable("LD_PRELOAD").find("/vgpreload_") != std::string_view::npos ? Answer::yes : Answer::no;
  }
  return answer == Answer::yes;
}

std::optional<arena::String> executable_path() { return link_target("/proc/self/exe"); }
uint32_t process_id() { return static_cast<uint32_t>(getpid()); }

uint32_t user_id() { return geteuid(); }

uint64_t hardware_capabilities() { return getauxval(AT_HWCAP); }
uint64_t more_hardware_capabilities() { return getauxval(AT_HWCAP2); }

std::string_view platform_name() {
  const char* name = pointer_to<const char>(Address(getauxval(AT_PLATFORM)));
  return name ? name : "";
}

Address vdso_address() { return Address(getauxval(AT_SYSINFO_EHDR)); }

uint64_t monotonic_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

void write_to_stderr(std::string_view text) {
  File::borrow(STDERR_FILENO).try_to_write(std::as_bytes(std::span(text)));
}

}  // namespace dlgraft::os
