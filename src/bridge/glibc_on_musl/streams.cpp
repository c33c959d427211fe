// Streams and descriptors, where musl checks or fills in less than glibc.
#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/statfs.h>
#include <termios.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "bridge/common.h"
#include "platform/terminal_speeds.h"

namespace dlgraft::bridge::from_glibc {
namespace {

// A stream that only appends is at its end before the first write too.
FILE* at_its_start(FILE* stream, const char* mode) {
  if (stream == nullptr || *mode != 'a' || std::strchr(mode, '+') != nullptr) return stream;
  const ScopedValue kept(errno, 0);
  lseek(fileno(stream), 0, SEEK_END);
  return stream;
}

bool names_charset(const char* mode) { return std::strstr(mode, ",ccs=") != nullptr; }

// musl answers from a table, for any file or none.
long path_setting(int status, const struct statfs& system, int setting) {
  constexpr long links_of_most_file_systems = 127;
  if (status != 0) return -1;
  if (setting == _PC_NAME_MAX) return static_cast<long>(system.f_namelen);
  return setting == _PC_LINK_MAX ? links_of_most_file_systems : fpathconf(-1, setting);
}

}  // namespace

// musl would pass over a character set in the mode.
BRIDGED(FILE*, fopen, (const char* path, const char* mode)) {
  return names_charset(mode) ? failing(EINVAL, nullptr) : at_its_start(fopen(path, mode), mode);
}
BRIDGED(FILE*, freopen, (const char* path, const char* mode, FILE* stream)) {
  return names_charset(mode) ? failing(EINVAL, nullptr) : at_its_start(freopen(path, mode, stream), mode);
}

BRIDGED(FILE*, fdopen, (int file, const char* mode)) {
  const int flags = fcntl(file, F_GETFL);
  if (flags < 0) return nullptr;
  const int access = flags & (O_WRONLY | O_RDWR);
  const int wanted = std::strchr(mode, '+') != nullptr ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
  return access == O_RDWR || access == wanted ? at_its_start(fdopen(file, mode), mode) : failing(EINVAL, nullptr);
}

BRIDGED(int, closedir, (DIR * folder)) { return folder != nullptr ? closedir(folder) : failing(EINVAL, -1); }

// Without a buffer, the caller gets one of the size that it names.
BRIDGED(char*, getcwd, (char* buffer, size_t size)) {
  if (buffer != nullptr || size == 0) return getcwd(buffer, size);
  auto own = allocate<char>(size);
  return own && getcwd(own.get(), size) != nullptr ? own.release() : nullptr;
}

BRIDGED(long, pathconf, (const char* path, int setting)) {
  struct statfs system {};
  return path_setting(statfs(path, &system), system, setting);
}
BRIDGED(long, fpathconf, (int file, int setting)) {
  struct statfs system {};
  return path_setting(fstatfs(file, &system), system, setting);
}

// The kernel's structure is shorter. The two speeds are its last members.
BRIDGED(int, tcgetattr, (int terminal, termios* settings)) {
  termios whole{};
  if (tcgetattr(terminal, &whole) != 0) return -1;
  const speed_t speeds[2] = {cfgetospeed(&whole), cfgetospeed(&whole)};
  *settings = whole;
  std::memcpy(reinterpret_cast<char*>(settings + 1) - sizeof speeds, speeds, sizeof speeds);
  return 0;
}

// It also takes a rate.
BRIDGED(int, cfsetspeed, (termios * settings, speed_t speed)) {
  return cfsetspeed(settings, platform::speed_code_of_rate(speed).value_or(speed));
}

// musl's posix_spawn has no such action. Libraries import it beside a way to do without.
BRIDGED(int, posix_spawn_file_actions_addclosefrom_np, (posix_spawn_file_actions_t*, int lowest)) {
  return lowest < 0 ? EBADF : ENOSYS;
}

}  // namespace dlgraft::bridge::from_glibc
