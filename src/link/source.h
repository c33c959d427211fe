// Where an image's bytes come from: a file, a part of one, or the caller's memory.
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "os/file.h"

namespace dlgraft::link {

// A file, with the offset of the image in it, is one library however it is spelled.
struct FileKey {
  os::FileId file;
  FileOffset offset;
  friend bool operator==(const FileKey&, const FileKey&) = default;
};

// Tells one state of one file from every other. Nobody can set the time of the last change back.
struct FileStamp {
  static FileStamp of(const os::FileInfo& info, FileOffset offset = {}) {
    return {{info.id, offset}, info.size, info.modified_ns, info.changed_ns};
  }

  FileKey key;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;
  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

class Source {
 public:
  // Errors give the cause; the caller names the file.
  static Result<Source> open(std::string_view path);
  // The error for an errno of open(2), and glibc's phrase for it.
  [[gnu::cold]] static Error open_error(int error_number);
  [[gnu::cold]] static std::string cannot_open(int error_number);
  // A size of zero runs to the end of the file.
  static Result<Source> from_file(os::File file, std::string_view name, FileOffset start = {}, uint64_t size = 0);
  // The bytes are borrowed.
  static Source from_memory(Bytes bytes, std::string_view name);

  // The path, or the name that was given in its place.
  const arena::String& name() const { return name_; }
  uint64_t size() const { return size_; }
  // The first bytes, which usually hold all the headers.
  Bytes head() const { return head_; }
  // Fails, saying that the image is truncated, unless it has all of these bytes.
  Result<void> read(FileOffset offset, std::span<std::byte> buffer) const;

  // Null for memory.
  const os::File* file() const { return file_ ? &file_ : nullptr; }
  const os::FileInfo& file_info() const { return info_; }
  FileOffset start_in_file() const { return start_; }
  std::optional<FileKey> key() const { return file_ ? std::optional(FileKey{info_.id, start_}) : std::nullopt; }
  std::optional<FileStamp> stamp() const { return file_ ? std::optional(FileStamp::of(info_, start_)) : std::nullopt; }

 private:
  Source() = default;

  arena::String name_;
  os::File file_;
  os::FileInfo info_;
  FileOffset start_;
  uint64_t size_ = 0;
  Bytes head_;  // all of an image in memory
  arena::Buffer head_buffer_;
};

}  // namespace dlgraft::link
