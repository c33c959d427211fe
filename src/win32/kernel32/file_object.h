// What a handle to a file, folder, pipe or terminal refers to: a descriptor of the host's.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "os/file.h"
#include "win32/kernel32/shared_file.h"
#include "win32/kernel32/waitable.h"

namespace dlgraft::win32 {

// The values of GetFileType.
enum class FileType : uint32_t { unknown = 0, disk = 1, character = 2, pipe = 3 };
enum class Disposition : uint32_t { create_new = 1, create_always, open_existing, open_always, truncate_existing };
enum class SeekOrigin : uint32_t { begin, current, end };

struct OpenRequest {
  FileRights rights = may_read;
  FileRights shared = may_read | may_write;
  Disposition disposition = Disposition::open_existing;
  bool append = false;  // every write goes to the end
  bool create_read_only = false;
  bool delete_on_close = false;
  bool allow_folder = false;
  bool write_through = false;
  bool overlapped = false;
  bool link_itself = false;  // rather than what a symbolic link leads to
};

// An overlapped request that has succeeded.
struct Completion {
  void* overlapped = nullptr;
  DWORD transferred = 0;
};

// With the rights that an access mask asks for.
OpenRequest request_for_access(DWORD access);

class FileObject final : public ObjectOfKind<ObjectKind::file>, Waitable {
 public:
  // CreateFile, given a Windows path. On success the last error says whether the file existed.
  static std::shared_ptr<FileObject> open(std::string_view path, const OpenRequest& request);
  // Around a descriptor that is open already. Made with os::File::borrow, it leaves the descriptor open.
  static std::shared_ptr<FileObject> around(os::File file, FileRights rights);

  // The end to read, and the end to write.
  static std::optional<std::array<std::shared_ptr<FileObject>, 2>> open_pipe();

  FileObject(os::File file, FileType type, const OpenRequest& request);
  ~FileObject() override;

  const os::File& file() const { return file_; }
  FileType type() const { return type_; }
  bool allows(FileRights rights) const { return (request_.rights & rights) == rights; }
  bool is_overlapped() const { return request_.overlapped; }

  // No request is ever pending, so it is always signalled. A terminal would have to be so only while it has input.
  Waitable* waitable() override { return type_ != FileType::character || is_overlapped() ? this : nullptr; }
  bool is_ready_for(const ThreadObject&) const override { return true; }

  // Ties an overlapped file to a completion port or to the pool, which can be done once.
  bool announce_to(std::function<void(Completion)> listener);
  void announce(Completion request) const;
  void stop_announcing() { is_silent_ = true; }

  // From `offset` if given, and else from the file's position, which moves either way. Zero at the end.
  std::optional<size_t> read(std::span<std::byte> buffer, std::optional<uint64_t> offset = {});
  // All of `bytes`, or it fails.
  bool write(std::span<const std::byte> bytes, std::optional<uint64_t> offset = {});
  std::optional<uint64_t> seek(int64_t distance, SeekOrigin origin);
  std::optional<uint64_t> size() const;
  bool resize(uint64_t size);
  bool flush();

  // LockFileEx and UnlockFileEx.
  bool lock(ByteRange range, bool exclusive, bool wait);
  bool unlock(ByteRange range);

  // Takes the FILE_DISPOSITION_FLAG_ values.
  bool set_disposition(DWORD flags);
  // The host's path to it, as it is now.
  std::optional<std::string> current_path() const;

  std::shared_ptr<class FolderSearch> listing;  // of a folder that is being read

 private:
  bool may_touch(size_t size, std::optional<uint64_t> offset, bool writing) const;

  os::File file_;
  FileType type_;
  OpenRequest request_;
  std::shared_ptr<SharedFile> shared_;  // null unless it is on a disk
  std::function<void(Completion)> listener_;
  std::atomic<bool> has_listener_{false}, is_silent_{false};
};

// GetStdHandle for descriptor 0, 1 or 2. Closing it leaves the host's descriptor open.
HANDLE standard_handle(int descriptor);
void set_standard_handle(int descriptor, HANDLE handle);

// DeleteFile, MoveFileEx, CreateDirectory, RemoveDirectory and SetCurrentDirectory, given Windows paths.
bool delete_file(std::string_view path);
bool move_file(std::string_view from, std::string_view to, bool replace);
bool create_folder(std::string_view path);
bool remove_folder(std::string_view path);
bool set_current_folder(std::string_view path);

}  // namespace dlgraft::win32
