// Reading files and folders. Errors give the cause; the caller names the file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/units.h"

namespace dlgraft::os {

enum class FileKind : uint8_t { regular, directory, other };

// The same for every spelling of one file.
struct FileId {
  uint64_t device = 0;
  uint64_t inode = 0;
  friend bool operator==(const FileId&, const FileId&) = default;
};

struct FileInfo {
  FileId id;
  FileKind kind = FileKind::other;
  uint32_t permissions = 0;
  uint32_t owner = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;  // unlike modified_ns, no user can set it back
};

// An open descriptor, closed at exec.
class File {
 public:
  File() = default;
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), owned_(other.owned_) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(owned_, other.owned_);
    return *this;
  }
  ~File();

  // For reading. It never blocks on a pipe.
  static Result<File> open(const char* path);
  // open() for searches, where failure is the usual case and must be cheap: it sets `error_number` instead.
  static File try_open(const char* path, int& error_number);
  // A named file that lives in memory and holds `contents`.
  static Result<File> in_memory(const char* name, std::span<const std::byte> contents);
  static File adopt(int descriptor) { return {descriptor, true}; }
  // The caller's descriptor, which stays open and keeps its position.
  static File borrow(int descriptor) { return {descriptor, false}; }

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }

  Result<FileInfo> info() const;
  // Fills `buffer` unless the file ends first. Returns the count read.
  Result<size_t> read_at(FileOffset offset, std::span<std::byte> buffer) const;
  // Reads from the current position to the end, so that it serves pipes too.
  Result<std::string> read_rest(size_t limit) const;
  Result<void> write_all(std::span<const std::byte> bytes) const;
  // The same for a signal handler, which cannot make an Error.
  bool try_to_write(std::span<const std::byte> bytes) const;
  bool is_on_noexec_mount() const;
  // A path by which another process, such as a debugger, can open this descriptor.
  std::string path_for_other_processes() const;

 private:
  File(int descriptor, bool owned) : descriptor_(descriptor), owned_(owned) {}

  int descriptor_ = -1;
  bool owned_ = false;
};

// Follows links. Nothing if the path leads nowhere.
std::optional<FileInfo> file_info(const char* path);
// Nothing if `path` is no symbolic link.
std::optional<arena::String> link_target(const char* path);
// Absolute, and free of links.
std::optional<std::string> real_path(const char* path);
// `path` from the root, with its links kept.
arena::String absolute_path(std::string_view path);
// Sorted, without "." and "..".
Result<std::vector<std::string>> list_directory(const char* path);

}  // namespace dlgraft::os
