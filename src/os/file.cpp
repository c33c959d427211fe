#include "os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/lifetime.h"
#include "os/error_check.h"

namespace dlgraft::os {
namespace {

int64_t nanoseconds(const timespec& time) {
  // Unsigned, because a file's time can be set to anything.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(time.tv_nsec));
}

FileInfo info_of(const struct stat& status) {
  FileKind kind = FileKind::other;
  if (S_ISREG(status.st_mode)) kind = FileKind::regular;
  if (S_ISDIR(status.st_mode)) kind = FileKind::directory;
  return {.id = {status.st_dev, status.st_ino},
          .kind = kind,
          .permissions = status.st_mode & 07777,
          .owner = status.st_uid,
          .size = static_cast<uint64_t>(status.st_size),
          .modified_ns = nanoseconds(status.st_mtim),
          .changed_ns = nanoseconds(status.st_ctim)};
}

}  // namespace

File::~File() {
  if (owned_ && descriptor_ >= 0) close(descriptor_);
}

File File::try_open(const char* path, int& error_number) {
  constexpr int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  const auto descriptor = uninterrupted([&] { return openat(AT_FDCWD, path, flags); });
  error_number = descriptor < 0 ? errno : 0;
  return adopt(static_cast<int>(descriptor));
}

Result<File> File::open(const char* path) {
  int error_number = 0;
  File file = try_open(path, error_number);
  if (!file) return system_error(error_number, "cannot open");
  return file;
}

Result<File> File::in_memory(const char* name, std::span<const std::byte> contents) {
  File file = adopt(memfd_create(name, MFD_CLOEXEC));
  if (!file) return system_error(errno, "cannot create a file in memory");
  DLGRAFT_TRY(file.write_all(contents));
  return file;
}

Result<FileInfo> File::info() const {
  struct stat status;
  // glibc's fstat passes an empty path from a page of its own, which would have to be faulted in.
  if (fstatat(descriptor_, "", &status, AT_EMPTY_PATH) != 0) return system_error(errno, "cannot examine");
  return info_of(status);
}

Result<size_t> File::read_at(FileOffset offset, std::span<std::byte> buffer) const {
  size_t done = 0;
  while (done < buffer.size()) {
    const auto position = static_cast<off_t>(offset.value + done);
    const auto count = uninterrupted([&] { return pread(descriptor_, &buffer[done], buffer.size() - done, position); });
    if (count < 0) return system_error(errno, "cannot read");
    if (count == 0) break;
    done += static_cast<size_t>(count);
  }
  return done;
}

Result<std::string> File::read_rest(size_t limit) const {
  constexpr size_t step = size_t{64} << 10;
  std::string contents;
  while (contents.size() <= limit) {
    const size_t done = contents.size();
    contents.resize(done + step);
    const auto count = uninterrupted([&] { return read(descriptor_, &contents[done], step); });
    if (count < 0) return system_error(errno, "cannot read");
    contents.resize(done + static_cast<size_t>(count));
    if (count == 0) return contents;
  }
  return fail(DLGRAFT_ERROR_LIMIT_EXCEEDED, "longer than the limit of ", limit, " bytes");
}

bool File::try_to_write(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const auto count = uninterrupted([&] { return write(descriptor_, bytes.data(), bytes.size()); });
    if (count < 0) return false;
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
  return true;
}

Result<void> File::write_all(std::span<const std::byte> bytes) const {
  return try_to_write(bytes) ? Result<void>() : system_error(errno, "cannot write");
}

bool File::is_on_noexec_mount() const {
  struct statvfs status;
  return fstatvfs(descriptor_, &status) == 0 && (status.f_flag & ST_NOEXEC) != 0;
}

std::string File::path_for_other_processes() const { return concat("/proc/", getpid(), "/fd/", descriptor_); }

std::optional<FileInfo> file_info(const char* path) {
  struct stat status;
  if (stat(path, &status) != 0) return std::nullopt;
  return info_of(status);
}

std::optional<arena::String> link_target(const char* path) {
  arena::String target(PATH_MAX, '\0');
  const ssize_t length = readlink(path, target.data(), target.size());
  if (length < 0) return std::nullopt;
  return target.substr(0, static_cast<size_t>(length));
}

std::optional<std::string> real_path(const char* path) {
  std::string resolved(PATH_MAX, '\0');
  if (realpath(path, resolved.data()) == nullptr) return std::nullopt;
  return resolved.substr(0, resolved.find('\0'));
}

arena::String absolute_path(std::string_view path) {
  if (path.starts_with('/')) return arena::String(path);
  arena::String directory(PATH_MAX, '\0');
  if (getcwd(directory.data(), directory.size()) == nullptr) return arena::String(path);
  return arena::join_path(directory.c_str(), path.substr(path.starts_with("./") ? 2 : 0));
}

Result<std::vector<std::string>> list_directory(const char* path) {
  DIR* directory = opendir(path);
  if (directory == nullptr) return system_error(errno, "cannot list");
  const ScopeExit close_directory([&] { closedir(directory); });
  std::vector<std::string> names;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(directory);
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) return system_error(errno, "cannot list");
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace dlgraft::os
