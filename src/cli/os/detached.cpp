#include "cli/os/detached.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "os/descriptor.h"
#include "os/error.h"

namespace dlgraft::os {
namespace {

// A pipe that the program closes must end for its reader.
void close_all_but(std::initializer_list<const File*> kept) {
  const auto names = list_directory("/proc/self/fd");
  if (!names) return;
  for (const std::string& name : *names) {
    const int descriptor = std::atoi(name.c_str());
    if (std::ranges::count(kept, descriptor, &File::descriptor) == 0) close(descriptor);
  }
}

}  // namespace

Result<DetachedProcess> DetachedProcess::start(std::initializer_list<const File*> kept, FunctionRef<void()> work) {
  DLGRAFT_TRY_ASSIGN(auto ready, open_pipe());
  const pid_t parent = fork();
  if (parent < 0) return system_error(errno, "cannot start a process");
  if (parent == 0) {
    if (fork() != 0) _exit(0);
    setsid();
    std::signal(SIGPIPE, SIG_IGN);
    const int id = getpid();
    ready[1].try_to_write(std::as_bytes(std::span(&id, 1)));
    close_all_but(kept);
    work();
    _exit(0);
  }
  ready[1] = File();
  TEMP_FAILURE_RETRY(waitpid(parent, nullptr, 0));
  int id = 0;
  DLGRAFT_TRY(read_some(ready[0], std::as_writable_bytes(std::span(&id, 1)), std::nullopt));
  if (id == 0) return fail(DLGRAFT_ERROR_SYSTEM, "cannot start a process");
  return DetachedProcess(id);
}

DetachedProcess::~DetachedProcess() {
  if (id_ != 0) kill(id_, SIGKILL);
}

Result<File> open_this_process() {
  const long descriptor = syscall(SYS_pidfd_open, getpid(), 0);
  if (descriptor < 0) return system_error(errno, "cannot watch for the program's end");
  return File::adopt(static_cast<int>(descriptor));
}

bool wait_for_input(const File& input, const File& process) {
  pollfd requests[] = {{input.descriptor(), POLLIN, 0}, {process.descriptor(), POLLIN, 0}};
  return TEMP_FAILURE_RETRY(poll(requests, std::size(requests), -1)) > 0 && requests[1].revents == 0;
}

}  // namespace dlgraft::os
