#include "win32/kernel32/shared_file.h"

#include <algorithm>
#include <cerrno>
#include <map>

#include "os/descriptor.h"
#include "os/file_system.h"
#include "win32/kernel32/errors.h"

namespace dlgraft::win32 {
namespace {

struct OpenFiles {
  os::Mutex mutex;
  std::map<std::pair<uint64_t, uint64_t>, std::weak_ptr<SharedFile>> by_id;
};

OpenFiles& open_files() {
  static Immortal<OpenFiles> files;
  return *files;
}

}  // namespace

std::shared_ptr<SharedFile> SharedFile::of(os::FileId id) {
  const os::Locked locked(open_files().mutex);
  std::weak_ptr<SharedFile>& known = open_files().by_id[{id.device, id.inode}];
  auto file = known.lock();
  if (!file) known = file = std::make_shared<SharedFile>(id);
  return file;
}

SharedFile::~SharedFile() {
  const os::Locked locked(open_files().mutex);
  const auto entry = open_files().by_id.find({id_.device, id_.inode});
  if (entry != open_files().by_id.end() && entry->second.expired()) open_files().by_id.erase(entry);
}

bool SharedFile::may_be_deleted(os::FileId id) {
  const auto file = of(id);
  const os::Locked locked(file->mutex_);
  return std::all_of(file->users_.begin(), file->users_.end(),
                     [](const User& user) { return user.rights == 0 || (user.shared & may_delete); });
}

bool SharedFile::join(const os::File& user, FileRights rights, FileRights shared) {
  const os::Locked locked(mutex_);
  for (const User& other : users_) {
    if (rights != 0 && other.rights != 0 && ((rights & ~other.shared) || (other.rights & ~shared))) return false;
  }
  users_.push_back({&user, rights, shared});
  return true;
}

void SharedFile::leave(const os::File& user) {
  const os::Locked locked(mutex_);
  std::erase_if(users_, [&](const User& other) { return other.file == &user; });
  // Closing would not do: a mapping or a forked child may share the open file.
  if (std::erase_if(locks_, [&](const Lock& lock) { return lock.owner == &user; }) != 0) {
    (void)update_host_locks(user, {0, UINT64_MAX});
  }
  has_locks_ = !locks_.empty();
  if (!users_.empty() || doomed_path_.empty()) return;
  const std::string path = std::exchange(doomed_path_, {});
  const auto now_there = os::details_of_name(path.c_str());
  if (!now_there || now_there->id != id_) return;
  (void)(now_there->kind == os::FileKind::directory ? os::remove_directory : os::remove_file)(path.c_str());
}

void SharedFile::delete_when_unused(std::string host_path) {
  const os::Locked locked(mutex_);
  doomed_path_ = std::move(host_path);
}

// Windows stacks one user's locks, and the host merges them: it is told the strongest lock on each stretch.
Result<void> SharedFile::update_host_locks(const os::File& user, ByteRange range) const {
  while (range.start < range.end) {
    uint64_t stretch_end = range.end;
    os::RangeLock strongest = os::RangeLock::none;
    for (const Lock& lock : locks_) {
      if (lock.owner != &user || !lock.range.overlaps(range)) continue;
      const bool covers = lock.range.start <= range.start;
      stretch_end = std::min(stretch_end, covers ? lock.range.end : lock.range.start);
      if (covers) strongest = std::max(strongest, lock.exclusive ? os::RangeLock::exclusive : os::RangeLock::shared);
    }
    auto outcome = os::set_range_lock(user, range.start, stretch_end, strongest);
    // The host ties the kind of lock to the way in which the file was opened, and Windows does not.
    const auto is_wrong_kind = [&] { return !outcome && outcome.error().system_error == EBADF; };
    if (is_wrong_kind()) outcome = os::set_range_lock(user, range.start, stretch_end, os::RangeLock::shared);
    if (!outcome && !is_wrong_kind()) return outcome;
    range.start = stretch_end;
  }
  return {};
}

ErrorCode SharedFile::try_lock(const os::File& user, ByteRange range, bool exclusive) {
  const os::Locked locked(mutex_);
  for (const Lock& lock : locks_) {
    if (lock.range.overlaps(range) && (exclusive || (lock.exclusive && lock.owner != &user)))
      return ERROR_LOCK_VIOLATION;
  }
  locks_.push_back({&user, range, exclusive});
  const Result<void> taken = update_host_locks(user, range);
  if (taken) {
    has_locks_ = true;
    return ERROR_SUCCESS;
  }
  locks_.pop_back();
  (void)update_host_locks(user, range);
  return taken.error().system_error == EAGAIN ? ERROR_LOCK_VIOLATION : error_from_errno(taken.error().system_error);
}

bool SharedFile::unlock(const os::File& user, ByteRange range) {
  const os::Locked locked(mutex_);
  const auto lock = std::find_if(locks_.begin(), locks_.end(),
                                 [&](const Lock& held) { return held.owner == &user && held.range == range; });
  if (lock == locks_.end()) return failure(ERROR_NOT_LOCKED);
  locks_.erase(lock);
  has_locks_ = !locks_.empty();
  return succeeded(update_host_locks(user, range));
}

bool SharedFile::locks_allow(const os::File& user, ByteRange range, bool writing) {
  const os::Locked locked(mutex_);
  return std::none_of(locks_.begin(), locks_.end(), [&](const Lock& lock) {
    return lock.range.overlaps(range) && (lock.exclusive ? lock.owner != &user : writing);
  });
}

}  // namespace dlgraft::win32
