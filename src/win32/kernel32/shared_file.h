// What all the handles to one file have in common. Windows enforces sharing modes and byte locks, and Linux does not,
// so they are enforced here, among the DLLs of this process. Locks are also taken from the host, where other programs
// that ask can see them.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "os/file.h"
#include "os/thread.h"
#include "win32/types.h"

namespace dlgraft::win32 {

// What a handle may do, or lets other handles do. The bits are those of FILE_SHARE_READ, _WRITE and _DELETE.
using FileRights = uint32_t;
inline constexpr FileRights may_read = 1, may_write = 2, may_delete = 4;

struct ByteRange {
  uint64_t start = 0;
  uint64_t end = 0;

  bool overlaps(ByteRange other) const { return start < other.end && other.start < end; }
  friend bool operator==(ByteRange, ByteRange) = default;
};

// A user of the file is known by the address of its os::File.
class SharedFile : Pinned {
 public:
  static std::shared_ptr<SharedFile> of(os::FileId id);
  // Whether no handle to the file forbids deleting or renaming it.
  static bool may_be_deleted(os::FileId id);

  explicit SharedFile(os::FileId id) : id_(id) {}
  ~SharedFile();

  // False if that conflicts with another user.
  bool join(const os::File& user, FileRights rights, FileRights shared);
  void leave(const os::File& user);
  // The file goes when its last user has left. An empty path calls that off.
  void delete_when_unused(std::string host_path);

  ErrorCode try_lock(const os::File& user, ByteRange range, bool exclusive);
  bool unlock(const os::File& user, ByteRange range);
  bool has_locks() const { return has_locks_.load(std::memory_order_relaxed); }
  bool locks_allow(const os::File& user, ByteRange range, bool writing);

 private:
  struct User {
    const os::File* file;
    FileRights rights;
    FileRights shared;
  };
  struct Lock {
    const os::File* owner;
    ByteRange range;
    bool exclusive;
  };

  Result<void> update_host_locks(const os::File& user, ByteRange range) const;

  os::FileId id_;
  os::Mutex mutex_;
  std::vector<User> users_;
  std::vector<Lock> locks_;
  std::atomic<bool> has_locks_{false};
  std::string doomed_path_;
};

}  // namespace dlgraft::win32
