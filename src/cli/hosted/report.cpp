// Holds up the end of the program of `dlgraft run --report` until the total is written, so that whoever waits for the
// program finds the report whole. It is a library of its own, so that a run without a report pays nothing.
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "api/preload/environment.h"
#include "api/preload/note.h"

namespace dlgraft::cli {
namespace {

// A reporter that has been stopped must not keep the program from ending.
constexpr int longest_wait_ms = 5000;

// Copied at the start, since the program may change its environment.
constinit char notes_path[preload::longest_notes_path + 1] = {};
constinit ino_t notes_inode = 0;
constinit pid_t program_id = 0;
constinit decltype(&_exit) next_exit = nullptr;

[[gnu::constructor]] void read_settings() {
  next_exit = reinterpret_cast<decltype(&_exit)>(dlsym(RTLD_NEXT, "_exit"));
  const char* const path = secure_getenv(preload::notes_variable);
  const char* const inode = secure_getenv(preload::notes_inode_variable);
  const char* const program = secure_getenv(preload::program_variable);
  if (path == nullptr || inode == nullptr || program == nullptr) return;
  std::strncpy(notes_path, path, preload::longest_notes_path);
  notes_inode = std::strtoull(inode, nullptr, 10);
  program_id = static_cast<pid_t>(std::strtol(program, nullptr, 10));
}

// A signal handler or the child of a vfork may get here, so it makes system calls alone.
[[gnu::destructor]] void wait_for_total() {
  struct stat status = {};
  if (getpid() != program_id || stat(notes_path, &status) != 0 || status.st_ino != notes_inode) return;
  // With a reader of its own, the write cannot raise SIGPIPE.
  const int both_ends = open(notes_path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
  pollfd write_end{open(notes_path, O_WRONLY | O_NONBLOCK | O_CLOEXEC), 0, 0};
  const preload::Note note{.kind = preload::Note::Kind::end_of_program};
  const bool is_sent = write(both_ends, &note, sizeof note) == sizeof note;
  close(both_ends);
  // The reporter's own end closes when it has done, which poll reports as an error.
  if (is_sent && write_end.fd >= 0) TEMP_FAILURE_RETRY(poll(&write_end, 1, longest_wait_ms));
  close(write_end.fd);
}

}  // namespace
}  // namespace dlgraft::cli

// Shells end this way, which runs no destructor.
extern "C" [[gnu::visibility("default")]] void _exit(int status) {
  dlgraft::cli::wait_for_total();
  if (dlgraft::cli::next_exit != nullptr) dlgraft::cli::next_exit(status);
  // The initialiser of another library is ending the program before this library's has run.
  for (;;) syscall(SYS_exit_group, status);
}

extern "C" [[gnu::visibility("default")]] void _Exit(int status) noexcept { _exit(status); }
