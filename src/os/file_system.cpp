#include "os/file_system.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>
// Where the C library has not declared them.
#ifndef STATX_BTIME
#include <linux/stat.h>
#endif

#include <climits>
#include <cstdio>

#include "os/error_check.h"
#include "platform/platform.h"

namespace dlgraft::os {
namespace {

Timestamp timestamp_of(const statx_timestamp& time) { return {time.tv_sec, time.tv_nsec}; }

Result<FileDetails> examine(int directory, const char* path, int flags) {
  struct statx status = {};
  DLGRAFT_TRY(
      checked(platform::statx(directory, path, flags, STATX_BASIC_STATS | STATX_BTIME, &status), "cannot examine"));
  FileKind kind = FileKind::other;
  if (S_ISREG(status.stx_mode)) kind = FileKind::regular;
  if (S_ISDIR(status.stx_mode)) kind = FileKind::directory;
  return FileDetails{.id = {makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino},
                     .kind = kind,
                     .is_link = S_ISLNK(status.stx_mode),
                     .permissions = status.stx_mode & 07777U,
                     .link_count = status.stx_nlink,
                     .size = status.stx_size,
                     .allocated_size = status.stx_blocks * 512,
                     .created = timestamp_of((status.stx_mask & STATX_BTIME) ? status.stx_btime : status.stx_mtime),
                     .accessed = timestamp_of(status.stx_atime),
                     .modified = timestamp_of(status.stx_mtime),
                     .changed = timestamp_of(status.stx_ctime)};
}

timespec timespec_of(std::optional<Timestamp> time) {
  return time ? timespec{time->seconds, time->nanoseconds} : timespec{0, UTIME_OMIT};
}

}  // namespace

Result<FileDetails> details_of(const char* path) { return examine(AT_FDCWD, path, 0); }
Result<FileDetails> details_of(const File& file) { return examine(file.descriptor(), "", AT_EMPTY_PATH); }

Result<FileDetails> details_of_name(const char* path) { return examine(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW); }

bool name_exists(const char* path) {
  struct stat status;
  return lstat(path, &status) == 0;
}

Result<void> make_directory(const char* path, uint32_t permissions) {
  return checked(mkdir(path, permissions), "cannot create the folder");
}
Result<void> remove_directory(const char* path) { return checked(rmdir(path), "cannot remove the folder"); }
Result<void> remove_file(const char* path) { return checked(unlink(path), "cannot remove"); }

Result<void> rename_file(const char* from, const char* to, bool replace) {
  constexpr unsigned no_replace = 1;  // RENAME_NOREPLACE
  if (!replace) {
    if (platform::renameat2(AT_FDCWD, from, AT_FDCWD, to, no_replace) == 0) return {};
    // Some file systems cannot test and rename in one step.
    if (errno != EINVAL && errno != ENOSYS) return system_error(errno, "cannot rename");
    if (name_exists(to)) return system_error(EEXIST, "cannot rename");
  }
  return checked(rename(from, to), "cannot rename");
}

Result<void> make_hard_link(const char* existing, const char* path) {
  return checked(::link(existing, path), "cannot link");
}

Result<void> make_symbolic_link(const char* target, const char* path) {
  return checked(symlink(target, path), "cannot link");
}

Result<void> set_permissions(const char* path, uint32_t permissions) {
  return checked(chmod(path, permissions), "cannot change permissions");
}

Result<void> set_file_times(const char* path, std::optional<Timestamp> accessed, std::optional<Timestamp> modified) {
  const timespec times[] = {timespec_of(accessed), timespec_of(modified)};
  return checked(utimensat(AT_FDCWD, path, times, 0), "cannot set times");
}

Result<void> change_directory(const char* path) { return checked(chdir(path), "cannot enter the folder"); }

std::string working_directory() {
  char path[PATH_MAX];
  return getcwd(path, sizeof path) != nullptr ? path : "/";
}

Result<VolumeSpace> volume_space(const char* path) {
  struct statvfs status;
  DLGRAFT_TRY(checked(statvfs(path, &status), "cannot examine the file system"));
  return VolumeSpace{.block_size = status.f_frsize,
                     .total_blocks = status.f_blocks,
                     .free_blocks = status.f_bfree,
                     .usable_blocks = status.f_bavail,
                     .longest_name = static_cast<uint32_t>(status.f_namemax),
                     .read_only = (status.f_flag & ST_RDONLY) != 0};
}

std::string read_system_file(const std::string& path) {
  int error_number = 0;
  const File file = File::try_open(path.c_str(), error_number);
  if (!file) return {};
  Result<std::string> text = file.read_rest(size_t{64} << 20);
  return text ? std::move(*text) : std::string();
}

}  // namespace dlgraft::os
