#include "cli/os/programs.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/lifetime.h"
#include "os/descriptor.h"
#include "os/error.h"
#include "os/process.h"

namespace dlgraft::os {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  return pointers;
}

std::vector<char*> environment_with(const std::vector<std::string>& changes) {
  std::vector<char*> variables = pointers_to(changes);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const auto replaces = [&](const std::string& change) {
      return change.starts_with(text.substr(0, text.find('=') + 1));
    };
    if (std::ranges::none_of(changes, replaces)) variables.push_back(*variable);
  }
  return variables;
}

std::vector<char*> terminated(std::vector<char*> list) {
  list.push_back(nullptr);
  return list;
}

// Nothing if the time runs out before the pipe's last writer has closed it.
Result<std::optional<std::string>> read_results(const File& pipe, std::optional<std::chrono::milliseconds> time_limit) {
  constexpr size_t largest = size_t{64} << 20;
  const uint64_t start_ns = monotonic_ns();
  std::string output;
  while (output.size() <= largest) {
    const auto spent_ms = static_cast<int64_t>((monotonic_ns() - start_ns) / 1'000'000);
    const int wait_ms = time_limit ? static_cast<int>(std::max<int64_t>(time_limit->count() - spent_ms, 0)) : -1;
    pollfd request{pipe.descriptor(), POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&request, 1, wait_ms)) == 0) return std::optional<std::string>();
    char chunk[4096];
    DLGRAFT_TRY_ASSIGN(const size_t count, read_some(pipe, std::as_writable_bytes(std::span(chunk)), std::nullopt));
    if (count == 0) return std::optional(std::move(output));
    output.append(chunk, count);
  }
  return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "a program's results are longer than ", largest, " bytes");
}

}  // namespace

Error replace_process(const std::vector<std::string>& command, const std::vector<std::string>& environment) {
  execvpe(command.front().c_str(), terminated(pointers_to(command)).data(),
          terminated(environment_with(environment)).data());
  return system_error(errno, "cannot run").about(command.front());
}

bool has_capabilities(const File& program) {
  return fgetxattr(program.descriptor(), "security.capability", nullptr, 0) > 0;
}

Result<Ended> run_for_results(const std::vector<std::string>& command, const Launch& launch) {
  DLGRAFT_TRY_ASSIGN(auto pipe, open_pipe());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const ScopeExit destroy([&] { posix_spawn_file_actions_destroy(&actions); });
  posix_spawn_file_actions_adddup2(&actions, pipe[1].descriptor(), results_descriptor);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  if (launch.discards_errors) posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  if (const int failure =
          posix_spawnp(&child, command.front().c_str(), &actions, nullptr, terminated(pointers_to(command)).data(),
                       terminated(environment_with(launch.environment)).data())) {
    return system_error(failure, "cannot run").about(command.front());
  }
  pipe[1] = File();
  auto output = read_results(pipe[0], launch.time_limit);
  if (!output || !*output) kill(child, SIGKILL);
  pipe[0] = File();
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) return system_error(errno, "cannot wait for a program");
  if (!output) return output.take_error();
  return Ended{WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), output->value_or(""), !*output};
}

void drop_from_page_cache(const char* path) {
  if (const auto file = File::open(path)) posix_fadvise(file->descriptor(), 0, 0, POSIX_FADV_DONTNEED);
}

Result<std::string> make_temporary_directory() {
  const std::string_view parent = environment_variable("TMPDIR");
  std::string path = join_path(parent.empty() ? "/tmp" : parent, "dlgraft-XXXXXX");
  if (mkdtemp(path.data()) == nullptr) return system_error(errno, "cannot make a temporary folder");
  return path;
}

}  // namespace dlgraft::os
