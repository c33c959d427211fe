#include "support/process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>
#include <stdexcept>

#include "support/files.h"

// mallinfo2, which not every C library has.
struct HeapCounts {
  size_t others[4], in_own_mappings, more[2], in_use, rest[2];
};
extern "C" [[gnu::weak]] HeapCounts heap_counts() asm("mallinfo2");

namespace dlgraft::test {
namespace {

void redirect(int descriptor, const std::string& path, int flags) {
  const int opened = open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (opened < 0 || dup2(opened, descriptor) < 0) _exit(126);
}

[[noreturn]] void become(std::vector<std::string> command, RunSettings settings, const TemporaryFolder& streams) {
  redirect(STDIN_FILENO, streams / "in", O_RDONLY);
  redirect(STDOUT_FILENO, streams / "out", O_WRONLY | O_CREAT | O_APPEND);
  redirect(STDERR_FILENO, streams / "err", O_WRONLY | O_CREAT | O_APPEND);
  for (std::string& variable : settings.environment) putenv(variable.data());
  const rlimit no_core_file{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_file);
  alarm(settings.timeout_seconds);
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  perror(arguments[0]);
  _exit(127);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Finished& finished) {
  return stream << "status " << finished.status << "\nstdout:\n" << finished.out << "stderr:\n" << finished.err;
}

int wait_for(pid_t child) {
  int status = 0;
  while (child < 0 || waitpid(child, &status, 0) < 0) {
    if (child < 0 || errno != EINTR) throw std::runtime_error("no child process");
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Finished run(const std::vector<std::string>& command, const RunSettings& settings) {
  const TemporaryFolder streams;
  streams.write("in", settings.input);
  const pid_t child = fork();
  if (child == 0) become(command, settings, streams);
  return {wait_for(child), read_file(streams / "out"), read_file(streams / "err")};
}

Finished run_built(const std::vector<std::string>& command, const RunSettings& settings) {
  std::vector<std::string> emulated = emulator();
  if (emulated.empty()) return run(command, settings);
  // The variables are for the guest: LD_PRELOAD must not reach the emulator itself.
  for (const std::string& variable : settings.environment) emulated.insert(emulated.end(), {"-E", variable});
  emulated.insert(emulated.end(), command.begin(), command.end());
  return run(emulated, {.input = settings.input, .timeout_seconds = settings.timeout_seconds});
}

Finished run_dlgraft(std::vector<std::string> arguments, const RunSettings& settings) {
  arguments.insert(arguments.begin(), output_path("bin/dlgraft"));
  return run(arguments, settings);
}

std::vector<std::string> emulator() {
  const char* setting = std::getenv("DLGRAFT_TEST_EMULATOR");
  std::istringstream stream(setting ? setting : "");
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

bool is_emulated() { return !emulator().empty(); }

size_t heap_bytes_in_use() { return heap_counts != nullptr ? heap_counts().in_use + heap_counts().in_own_mappings : 0; }

std::string protection_at(const void* address) {
  std::istringstream maps(read_file("/proc/self/maps"));
  for (std::string line; std::getline(maps, line);) {
    const auto at = reinterpret_cast<uintptr_t>(address);
    const bool holds =
        std::stoull(line, nullptr, 16) <= at && at < std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
    if (holds) return line.substr(line.find(' ') + 1, 4);
  }
  return "none";
}

size_t private_kib_at(const void* address) {
  std::istringstream lines(read_file("/proc/self/smaps"));
  bool is_wanted = false;
  for (std::string line; std::getline(lines, line);) {
    void* start = nullptr;
    void* end = nullptr;
    if (std::sscanf(line.c_str(), "%p-%p", &start, &end) == 2) is_wanted = start <= address && address < end;
    if (is_wanted && line.starts_with("Anonymous:")) return std::stoul(line.substr(line.find(' ')));
  }
  throw std::runtime_error("nothing is mapped there");
}

}  // namespace dlgraft::test
