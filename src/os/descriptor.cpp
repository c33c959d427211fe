#include "os/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "os/error_check.h"

namespace dlgraft::os {

Result<File> open_file(const char* path, const OpenMode& mode) {
  int flags = O_CLOEXEC | O_NOCTTY;
  if (mode.write) flags |= mode.read ? O_RDWR : O_WRONLY;
  if (!mode.read && !mode.write && !mode.create) flags |= O_PATH;
  if (mode.link_itself) flags |= O_NOFOLLOW;
  if (mode.append) flags |= O_APPEND;
  if (mode.synchronous) flags |= O_DSYNC;
  if (mode.create) flags |= O_CREAT | O_EXCL;
  const auto descriptor = uninterrupted([&] { return open(path, flags, mode.permissions); });
  DLGRAFT_TRY(checked(descriptor, "cannot open"));
  return File::adopt(static_cast<int>(descriptor));
}

Result<std::array<File, 2>> open_pipe() {
  int ends[2];
  DLGRAFT_TRY(checked(pipe2(ends, O_CLOEXEC), "cannot create a pipe"));
  return std::array{File::adopt(ends[0]), File::adopt(ends[1])};
}

Result<File> duplicate(const File& file) {
  const int descriptor = fcntl(file.descriptor(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  DLGRAFT_TRY(checked(descriptor, "cannot duplicate"));
  return File::adopt(descriptor);
}

Result<size_t> read_some(const File& file, std::span<std::byte> buffer, std::optional<uint64_t> offset) {
  const auto count = uninterrupted([&] {
    return offset ? pread(file.descriptor(), buffer.data(), buffer.size(), static_cast<off_t>(*offset))
                  : read(file.descriptor(), buffer.data(), buffer.size());
  });
  DLGRAFT_TRY(checked(count, "cannot read"));
  return static_cast<size_t>(count);
}

Result<void> write_fully(const File& file, std::span<const std::byte> bytes, std::optional<uint64_t> offset) {
  if (!offset) return file.write_all(bytes);
  for (size_t done = 0; done < bytes.size();) {
    const auto position = static_cast<off_t>(*offset + done);
    const auto count =
        uninterrupted([&] { return pwrite(file.descriptor(), &bytes[done], bytes.size() - done, position); });
    DLGRAFT_TRY(checked(count, "cannot write"));
    done += static_cast<size_t>(count);
  }
  return {};
}

Result<void> write_to_pipe(const File& file, std::span<const std::byte> bytes) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  Result<void> written = file.write_all(bytes);
  if (sigismember(&before, SIGPIPE) != 0) return written;
  const timespec at_once{};
  if (!written && written.error().system_error == EPIPE) sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return written;
}

Result<uint64_t> seek(const File& file, int64_t distance, int whence) {
  const off_t position = lseek(file.descriptor(), distance, whence);
  DLGRAFT_TRY(checked(position, "cannot seek"));
  return static_cast<uint64_t>(position);
}

Result<void> resize(const File& file, uint64_t size) {
  return checked(uninterrupted([&] { return ftruncate(file.descriptor(), static_cast<off_t>(size)); }),
                 "cannot resize");
}

Result<void> write_to_disk(const File& file) { return checked(fsync(file.descriptor()), "cannot write to disk"); }

Result<void> set_range_lock(const File& file, uint64_t start, uint64_t end, RangeLock lock) {
  end = std::min<uint64_t>(end, INT64_MAX);
  if (start >= end) return {};
  struct flock request = {};
  request.l_type = lock == RangeLock::none ? F_UNLCK : lock == RangeLock::shared ? F_RDLCK : F_WRLCK;
  request.l_whence = SEEK_SET;
  request.l_start = static_cast<off_t>(start);
  request.l_len = static_cast<off_t>(end - start);
  if (fcntl(file.descriptor(), F_OFD_SETLK, &request) == 0) return {};
  return system_error(errno == EACCES ? EAGAIN : errno, "cannot lock");
}

StreamKind stream_kind(const File& file) {
  struct stat status;
  if (fstat(file.descriptor(), &status) != 0) return StreamKind::other;
  if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) return StreamKind::pipe;
  return S_ISCHR(status.st_mode) ? StreamKind::character_device : StreamKind::other;
}

Result<PipeContents> peek_pipe(const File& file, std::span<std::byte> buffer) {
  // The hang-up is read first: a writer that leaves in between must not hide its last bytes.
  pollfd watched{.fd = file.descriptor(), .events = POLLIN, .revents = 0};
  DLGRAFT_TRY(checked(uninterrupted([&] { return poll(&watched, 1, 0); }), "cannot examine the pipe"));
  int available = 0;
  DLGRAFT_TRY(checked(ioctl(file.descriptor(), FIONREAD, &available), "cannot examine the pipe"));
  PipeContents contents{.available = static_cast<size_t>(available), .writer_gone = (watched.revents & POLLHUP) != 0};
  if (available == 0 || buffer.empty()) return contents;

  DLGRAFT_TRY_ASSIGN(const auto copy, open_pipe());
  DLGRAFT_TRY(checked(tee(file.descriptor(), copy[1].descriptor(), buffer.size(), SPLICE_F_NONBLOCK), "cannot peek"));
  DLGRAFT_TRY_ASSIGN(contents.copied, read_some(copy[0], buffer, {}));
  return contents;
}

std::optional<Terminal> terminal_of(const File& file) {
  termios modes{};
  if (tcgetattr(file.descriptor(), &modes) != 0) return std::nullopt;
  winsize size{};
  ioctl(file.descriptor(), TIOCGWINSZ, &size);
  return Terminal{.columns = size.ws_col,
                  .rows = size.ws_row,
                  .signals = (modes.c_lflag & ISIG) != 0,
                  .by_line = (modes.c_lflag & ICANON) != 0,
                  .echo = (modes.c_lflag & ECHO) != 0};
}

Result<void> set_terminal_modes(const File& file, const Terminal& modes) {
  termios native{};
  DLGRAFT_TRY(checked(tcgetattr(file.descriptor(), &native), "not a terminal"));
  native.c_lflag &= ~tcflag_t{ISIG | ICANON | ECHO};
  native.c_lflag |= (modes.signals ? ISIG : 0U) | (modes.by_line ? ICANON : 0U) | (modes.echo ? ECHO : 0U);
  return checked(tcsetattr(file.descriptor(), TCSANOW, &native), "cannot set the terminal's modes");
}

bool has_input(const File& file) {
  pollfd waiting{file.descriptor(), POLLIN, 0};
  return poll(&waiting, 1, 0) == 1;
}

std::string path_through_descriptor(const File& file) { return concat("/proc/self/fd/", file.descriptor()); }

}  // namespace dlgraft::os
