#include "cli/os/programs.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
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

}  // namespace

Error replace_process(const std::vector<std::string>& command) {
  execvp(command.front().c_str(), terminated(pointers_to(command)).data());
  return system_error(errno, "cannot run").about(command.front());
}

Result<Ended> run_for_results(const std::vector<std::string>& command, const std::vector<std::string>& environment) {
  DLGRAFT_TRY_ASSIGN(auto pipe, open_pipe());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const ScopeExit destroy([&] { posix_spawn_file_actions_destroy(&actions); });
  posix_spawn_file_actions_adddup2(&actions, pipe[1].descriptor(), results_descriptor);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  if (const int failure =
          posix_spawnp(&child, command.front().c_str(), &actions, nullptr, terminated(pointers_to(command)).data(),
                       terminated(environment_with(environment)).data())) {
    return system_error(failure, "cannot run").about(command.front());
  }
  pipe[1] = File();
  auto output = pipe[0].read_rest(size_t{64} << 20);
  pipe[0] = File();
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) return system_error(errno, "cannot wait for a program");
  if (!output) return output.take_error();
  return Ended{WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), std::move(*output)};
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
